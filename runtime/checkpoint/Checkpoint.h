// Saves and restores a trainer, and loads weights for inference. docs/runtime.md has the format.
#pragma once

#include "runtime/train/Trainer.h"

namespace loop::runtime {

constexpr const char *checkpointFileName = "checkpoint.safetensors";

/// What a run must keep in order to be resumed, by names that a message can show: "seed", "data".
using Recipe = std::map<std::string, std::string>;

/// The model's part of a recipe: its program, seed, options and settings.
Recipe describe(const Model &model);

/// Throws Diverged rather than replace a checkpoint by weights that are not finite.
void saveCheckpoint(const std::filesystem::path &path, Trainer &trainer, const Recipe &recipe);

/// Refuses a checkpoint of another recipe, and names the differences.
void restoreCheckpoint(const std::filesystem::path &path, Trainer &trainer, const Recipe &recipe);

/// Loads every parameter from a run's folder, a checkpoint (its EMA, where it has one) or a
/// safetensors file of parameters by name. Options that training set carry over, unless the model
/// has been given its own. Gives a note for each that matters to inference, and for each
/// size that differs.
std::vector<std::string> loadWeights(std::filesystem::path path, Model &model);

} // namespace loop::runtime
