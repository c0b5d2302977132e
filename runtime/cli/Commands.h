// The subcommands of `loop`, and their flags. docs/commands.md is the reference.
#pragma once

#include "runtime/device/Placement.h"
#include "runtime/peers/Peers.h"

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
  std::optional<std::string> weights, validate;
  std::optional<int64_t> steps, sample, microBatch, validateEvery, validateSample;
  int64_t validateTasks = 0;
  std::vector<std::string> validateAssignments;
  std::optional<double> minutes;
  double saveEvery = 60;
  bool noAugment = false;
};

/// For `eval` and `solve`.
struct SolveFlags {
  ModelFlags model;
  std::string library, data;
  std::optional<std::string> weights;
  std::optional<int64_t> limit;
  bool json = false, check = false;
};

struct EvalFlags : SolveFlags {
  std::optional<std::string> out;
  std::optional<int64_t> sample;
  std::pair<int64_t, int64_t> shard{1, 1}; ///< Which, from 1, of how many.
  std::string halting = "example";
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
int train(const TrainFlags &flags, const runtime::Peers &peers);
void evaluate(const EvalFlags &flags, const runtime::Peers &peers);
void solve(const SolveFlags &flags);
void bench(const BenchFlags &flags);
void info(const InfoFlags &flags);

} // namespace loop::cli
