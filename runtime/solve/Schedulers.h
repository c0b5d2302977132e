// How each kind of device takes examples through inference.
#pragma once

#include "runtime/solve/Solve.h"

namespace loop::runtime {

/// A run is one restart of one example. Those of an example are numbered in a row.
struct SolveJob {
  const Model &model;
  const Feed &feed;
  Bindings bindings;
  int64_t batch; ///< From 1 to the number of runs.
  int64_t cap;
  /// Takes a run that has stopped, with the halt that fired, or null at the cap. The frame has its
  /// readouts and metrics.
  std::function<void(int64_t run, int64_t iterations, const Buffer *halt, const Frame &)> finish;
  Heartbeat heartbeat;

  int64_t runs() const { return feed.size * bindings.restarts; }
  int64_t rowOf(int64_t run) const { return run / bindings.restarts; }
  int64_t restartOf(int64_t run) const { return run % bindings.restarts; }
  /// Puts a run's example in a row of `into`, and refuses it if a token is out of range.
  Visit fetch(int64_t run, Examples &into, int64_t intoRow) const;
};

/// Room for so many of a feed's examples.
Examples roomFor(const Model &model, const Feed &feed, int64_t rows);

/// The halt's name, or "capped" if it is null, unless a readout is not finite.
std::string_view statusOf(const Routine &routine, const Buffer *halt, const Frame &frame);

void solveOnCpu(const SolveJob &job);
void solveOnGpu(const SolveJob &job);

} // namespace loop::runtime
