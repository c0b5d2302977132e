#include "runtime/cli/Common.h"

#include "runtime/exec/Threads.h"
#include "runtime/support/Error.h"

#include <algorithm>

namespace loop::cli {
using runtime::fail;

static std::pair<std::string, double> parseAssignment(const std::string &text) {
  size_t equals = text.find('=');
  if (equals == std::string::npos)
    fail("--set takes NAME=VALUE, not '{}'", text);
  const char *number = text.c_str() + equals + 1;
  char *end = nullptr;
  double value = std::strtod(number, &end);
  if (end == number || *end != '\0')
    fail("--set {}: '{}' is not a number", text, number);
  return {text.substr(0, equals), value};
}

runtime::Assignments applyFlags(const ModelFlags &flags) {
  if (flags.threads)
    runtime::setThreadCount(*flags.threads);
  runtime::Assignments assignments;
  std::ranges::transform(flags.assignments, std::back_inserter(assignments), parseAssignment);
  return assignments;
}

std::string withCommas(int64_t number) { return fmt::to_string(fmt::group_digits(number)); }

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

} // namespace loop::cli
