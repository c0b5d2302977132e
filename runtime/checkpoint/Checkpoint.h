// Saves and restores a trainer. With peers, all call these together, and the leader writes. A
// checkpoint has every slot, so it does not depend on how many peers there were.
#pragma once

#include "runtime/checkpoint/Weights.h"
#include "runtime/train/Trainer.h"

namespace loop::runtime {

/// Throws Diverged rather than replace a checkpoint by weights that are not finite.
void saveCheckpoint(const std::filesystem::path &path, Trainer &trainer, const Recipe &recipe);

/// Refuses a checkpoint of another recipe, and names the differences.
void restoreCheckpoint(const std::filesystem::path &path, Trainer &trainer, const Recipe &recipe);

} // namespace loop::runtime
