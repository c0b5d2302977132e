// What must stay the same for a piece of work to be resumed.
#pragma once

#include "runtime/model/Model.h"

namespace loop::runtime {

/// By names that a message can show: "seed", "data".
using Recipe = std::map<std::string, std::string>;

/// The model's part of a recipe for training: its program, seed, sizes, options and settings.
Recipe describe(const Model &model);

/// A hash of all the model's parameters.
std::string fingerprintWeights(const Model &model);

/// A line for each.
std::vector<std::string> differences(const Recipe &saved, const Recipe &wanted);

} // namespace loop::runtime
