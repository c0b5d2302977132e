// The endless sequence of examples that training is offered.
#pragma once

#include "runtime/task/Task.h"

namespace loop::runtime {

/// Each epoch visits every group once, in an order of its own. What comes at a position follows
/// from the seed alone, so a run resumes from its step with no other state.
class TrainingStream {
public:
  /// With a `sample`, it has only so many of the groups.
  TrainingStream(const Task &task, uint64_t seed, bool augment, std::optional<int64_t> sample = {});

  /// Fills `examples` from `position` on. Each has its position for an id.
  void read(int64_t position, Examples &examples);

private:
  void shuffle(int64_t epoch);

  const Task &task_;
  uint64_t seed_;
  bool augment_;
  int64_t epoch_ = 0;
  std::vector<int64_t> groups_, order_;
  /// Where in the epoch each group of `order_` starts, and then where the last one ends.
  std::vector<int64_t> starts_;
};

} // namespace loop::runtime
