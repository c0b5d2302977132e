// What a routine is given besides its examples' inputs, on any device.
#pragma once

#include "runtime/exec/Memory.h"

namespace loop::runtime {

/// One stay of an example in a slot. With the seed, it keys the example's random numbers.
struct Visit {
  int64_t example = 0;
  int64_t step = 0; ///< The optimiser step at which it began, or 0 in inference.
  int64_t restart = 0;
  float stratum = 0; ///< Its place in a training batch, as a share of the batch size.

  static Visit inBatch(int64_t example, int64_t step, int64_t row, int64_t rows) {
    return {example, step, 0, static_cast<float>(row) / static_cast<float>(rows)};
  }
};

/// What all examples share. An executor keeps its copy, and so the memory it points to, alive.
struct Bindings {
  std::vector<std::shared_ptr<void>> parameters;
  std::map<std::string, double> options;
  /// Numbers that replace a draw: one set for all examples, or a set for each restart
  /// of each.
  std::map<std::string, std::shared_ptr<const std::vector<float>>> draws;
  uint64_t seed = 0;
  int64_t step = 0;
  int64_t steps = 0;
  int64_t restarts = 1;
  std::optional<int64_t> cap; ///< For a GPU, which halts examples by itself only if it has one.

  /// Each option and shared built-in that the routine reads, with its value, but for the key.
  std::vector<std::pair<const Buffer *, double>> scalars(const Routine &routine) const;
  uint64_t sharedKey() const;
  uint64_t exampleKey(Visit visit) const;
  int64_t drawRow(Visit visit) const { return visit.example * restarts + visit.restart; }
  /// One row of a supplied draw of so many elements.
  const float *drawn(const std::string &name, int64_t elements, int64_t row) const;
};

} // namespace loop::runtime
