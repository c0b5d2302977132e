// How each kind of device takes examples through inference.
#pragma once

#include "runtime/solve/Solve.h"

namespace loop::runtime {

/// A run is one restart of one example. Those of an example are numbered in a row.
struct SolveJob {
  const Model &model;
  const Examples &examples;
  Bindings bindings;
  int64_t batch; ///< From 1 to the number of runs.
  int64_t cap;
  /// Takes a run that has stopped, with the halt that fired, or null at the cap. The frame has its
  /// readouts and metrics.
  std::function<void(int64_t run, int64_t iterations, const Buffer *halt, const Frame &)> finish;
  Heartbeat heartbeat;

  int64_t runs() const { return examples.size() * bindings.restarts; }
  int64_t rowOf(int64_t run) const { return run / bindings.restarts; }
  Visit visitOf(int64_t run) const { return {examples.id(rowOf(run)), 0, run % bindings.restarts}; }
};

void solveOnCpu(const SolveJob &job);
void solveOnGpu(const SolveJob &job);

} // namespace loop::runtime
