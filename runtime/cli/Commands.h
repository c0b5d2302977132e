// The subcommands of `loop`, and their flags. docs/commands.md is the reference.
#pragma once

#include "runtime/device/Placement.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace loop::cli {

/// What every command that loads a library takes.
struct ModelFlags {
  std::vector<std::string> assignments; ///< Each is "name=value".
  uint64_t seed = 0;
  std::optional<int64_t> batch;
  std::optional<int> threads;
  runtime::Placement placement{.device = ""};
};

struct TrainFlags {
  ModelFlags model;
  std::string library, data, out;
  std::optional<int64_t> steps;
  std::optional<double> minutes;
  double saveEvery = 60;
  bool noAugment = false;
};

/// For `eval` and `solve`.
struct SolveFlags {
  ModelFlags model;
  std::string library, weights, data;
  std::optional<int64_t> limit;
  bool json = false;
};

struct BenchFlags {
  ModelFlags model;
  std::vector<std::string> libraries;
  double seconds = 2;
  bool noTrain = false;
  bool json = false;
};

struct InfoFlags {
  ModelFlags model;
  std::string library;
  bool json = false;
};

/// Gives the signal that stopped the run, or 0.
int train(const TrainFlags &flags);
void evaluate(const SolveFlags &flags);
void solve(const SolveFlags &flags);
void bench(const BenchFlags &flags);
void info(const InfoFlags &flags);

} // namespace loop::cli
