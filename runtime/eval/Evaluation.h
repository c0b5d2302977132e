// Scores a model on some of a task's examples, with the work shared among peers.
#pragma once

#include "runtime/eval/Scorecard.h"
#include "runtime/peers/Peers.h"

#include <filesystem>

namespace loop::runtime {

struct Evaluation {
  /// The examples are the first `limit`, or a `sample` of those by the model's seed.
  std::optional<int64_t> limit, sample;
  /// Of those, this takes every `shards`th example or whole batch, starting from `shard`.
  int64_t shard = 0, shards = 1;
  PredictOptions options;
  /// Where predictions are kept. Any that are there already are not made again.
  std::optional<std::filesystem::path> folder;
  /// Called now and then with how much of this process's work is done.
  std::function<void(int64_t done, int64_t total)> report;
  /// Asked now and then. If it holds for any process, `run` throws Interrupted for all.
  std::function<bool()> wantsStop = {};

  /// The examples of all the shards, in order.
  std::vector<int64_t> choose(const Task &task, uint64_t seed) const;
  /// Only the leader's result has any scores.
  Scorecard run(const Model &model, const Task &task, const Peers &peers) const;
};

} // namespace loop::runtime
