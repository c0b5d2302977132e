// What checkpoints and files of weights have in common. docs/runtime.md has the format.
#pragma once

#include "runtime/checkpoint/Recipe.h"
#include "runtime/checkpoint/Safetensors.h"

namespace loop::runtime {

constexpr const char *formatKey = "loop_checkpoint", *compilerKey = "compiler";
inline const std::string recipePrefix = "recipe/", assignedPrefix = "assigned/";

/// The format, the compiler, the recipe, and the options that the model was given.
std::map<std::string, std::string> metadataFor(const Model &model, const Recipe &recipe);

/// Refuses a file that loop did not write, or that is from a later format.
void checkFormat(const std::filesystem::path &path, const TensorFile &file);

/// The entries whose names start with `prefix`, without it.
template <typename Map>
Map under(const std::string &prefix, const Map &all) {
  Map entries;
  for (const auto &[name, value] : all)
    if (name.starts_with(prefix))
      entries[name.substr(prefix.size())] = value;
  return entries;
}

} // namespace loop::runtime
