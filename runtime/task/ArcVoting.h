// Answers to ARC as grids, and the vote among the augmentations of each test input.
#pragma once

#include "runtime/data/ArcAugmentation.h"
#include "runtime/task/TokenTask.h"

namespace loop::runtime {

struct ArcExample {
  const data::ArcTask *task;
  const data::ArcPair *pair;
  data::ArcAugmentation augmentation;
  int32_t puzzle;
};

/// What each example of some tokens stands for. `examples` point into `tasks`.
struct ArcSet {
  int side = 0; ///< Of the canvas.
  std::vector<data::ArcTask> tasks;
  std::vector<ArcExample> examples;
};

/// Zero unless the cells make a square.
int canvasSide(int64_t cells);

/// Refuses a test pair that has none.
void requireOutput(const data::ArcTask &task, const data::ArcPair &test);

/// A task to score or solve. The examples lie at the top left of the canvas.
std::unique_ptr<Task> withVoting(std::unique_ptr<TokenTask> tokens,
                                 std::shared_ptr<const ArcSet> set, Purpose purpose);

} // namespace loop::runtime
