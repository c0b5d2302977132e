// How each kind of device takes examples through inference.
#pragma once

#include "runtime/solve/Solve.h"

namespace loop::runtime {

struct SolveJob {
  const Model &model;
  const Examples &examples;
  int64_t batch; ///< From 1 to the number of examples.
  int64_t cap;
  /// Takes an example that has stopped, with the halt that fired, or null at the cap. The frame has
  /// its readouts and metrics.
  std::function<void(int64_t row, int64_t iterations, const Buffer *halt, const Frame &)> finish;
  Heartbeat heartbeat;
};

void solveOnCpu(const SolveJob &job);
void solveOnGpu(const SolveJob &job);

} // namespace loop::runtime
