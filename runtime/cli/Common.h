// What the subcommands share.
#pragma once

#include "runtime/cli/Commands.h"
#include "runtime/model/Model.h"

#include <chrono>

namespace loop::cli {

/// Each is "name=value", as given to `flag`.
runtime::Assignments parseAssignments(const std::vector<std::string> &texts, std::string_view flag);

/// Applies --threads, and parses each --set.
runtime::Assignments applyFlags(const ModelFlags &flags);

/// 1234567 as "1,234,567".
std::string withCommas(int64_t number);

/// Of one or more values.
double median(std::vector<double> values);

class Stopwatch {
public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

} // namespace loop::cli
