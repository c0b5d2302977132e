// Weights for inference, from a run or from a file of their own.
#pragma once

#include "runtime/checkpoint/Recipe.h"

#include <filesystem>
#include <functional>

namespace loop::runtime {

/// In a run's folder: the weights that validated best, the latest checkpoint, and imported weights.
constexpr const char *bestFileName = "best.safetensors",
                     *checkpointFileName = "checkpoint.safetensors",
                     *importedFileName = "imported.safetensors";

/// The entry of a recipe that says what the rows of its puzzle table stand for.
constexpr const char *identifiersEntry = "the meaning of puzzle ids";

/// The entry of the best weights that marks the examples that chose them.
constexpr const char *choosersEntry = "best on";
/// Whether the data to be scored holds any of those.
using ScoresAnyOf = std::function<bool(const std::string &marks)>;

struct LoadedWeights {
  /// For each option that matters to inference and was inherited, and each size that differs.
  std::vector<std::string> notes;
  Recipe recipe; ///< Of the run that made them, if there was one.
};

/// Loads every parameter from a checkpoint (its EMA, where it has one), a safetensors file of
/// parameters by name, or the first of the files above that a folder has. Options that training set
/// carry over, unless the model has been given its own. A folder's best weights are passed over if
/// they were chosen on examples that will be scored.
LoadedWeights loadWeights(std::filesystem::path path, Model &model,
                          const ScoresAnyOf &scoresAnyOf = {});

/// Writes a file that `loadWeights` takes for a checkpoint of this model with these weights.
void saveWeights(const std::filesystem::path &path, const Model &model, const Tensors &weights,
                 const Recipe &recipe);

} // namespace loop::runtime
