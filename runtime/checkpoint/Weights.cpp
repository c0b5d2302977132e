#include "runtime/checkpoint/Weights.h"

#include "runtime/checkpoint/Format.h"
#include "runtime/support/Error.h"

#include <cmath>

namespace loop::runtime {
namespace fs = std::filesystem;
namespace {

std::pair<int64_t, int64_t> solveSettings(const Model &model) {
  const Settings settings = model.settings();
  return {settings.count("cap"), settings.restarts()};
}

/// Sets the options that training set, unless the model's were set too. Gives a note for each that
/// inference depends on.
std::vector<std::string> inheritOptions(const Recipe &assigned, Model &model) {
  std::vector<std::string> notes;
  for (const auto &[name, value] : assigned) {
    if (!model.options().contains(name) || model.assignedOptions().contains(name))
      continue;
    const auto before = solveSettings(model);
    model.set(name, std::strtod(value.c_str(), nullptr));
    if (model.plan().solve.find(Role::Option, name) || solveSettings(model) != before)
      notes.push_back(fmt::format("using --set {}={}, as in training", name, value));
  }
  return notes;
}

fs::path weightsIn(const fs::path &folder) {
  for (const char *name : {bestFileName, checkpointFileName, importedFileName})
    if (fs::exists(folder / name))
      return folder / name;
  fail("{} holds no {}; `loop train` writes one", folder.string(), checkpointFileName);
}

/// Reads the file that `path` stands for, and makes `path` name it. Notes how it was chosen.
TensorFile readChosen(fs::path &path, const ScoresAnyOf &scoresAnyOf,
                      std::vector<std::string> &notes) {
  const bool isFolder = fs::is_directory(path);
  if (isFolder)
    path = weightsIn(path);
  TensorFile file = readSafetensors(path);
  Recipe recipe = under(recipePrefix, file.metadata);
  if (!recipe.contains("best step"))
    return file;
  const fs::path latest = path.parent_path() / checkpointFileName;
  const bool choseThem = scoresAnyOf && scoresAnyOf(recipe[choosersEntry]);
  if (choseThem && isFolder && fs::exists(latest)) {
    notes.push_back(
        fmt::format("using the latest weights, since examples in this data chose those in {}, "
                    "whose score on it would be too high",
                    path.string()));
    path = latest;
    return readSafetensors(path);
  }
  if (choseThem)
    notes.emplace_back(
        "examples in this data chose these weights, so their score is too high to report");
  else if (isFolder)
    notes.push_back(
        fmt::format("using the weights of step {}, which validated best; the latest are in {}",
                    recipe.at("best step"), latest.string()));
  return file;
}

} // namespace

LoadedWeights loadWeights(fs::path path, Model &model, const ScoresAnyOf &scoresAnyOf) {
  std::vector<std::string> notes;
  const TensorFile file = readChosen(path, scoresAnyOf, notes);
  Tensors weights = file.tensors;
  if (file.metadata.contains(formatKey)) {
    checkFormat(path, file);
    weights = under("ema/", file.tensors);
    weights.merge(under("weights/", file.tensors));
  }
  try {
    for (const auto &[name, tensor] : weights)
      model.setParameter(name, tensor);
    for (const Parameter &parameter : model.plan().parameters)
      if (!weights.contains(parameter.name))
        fail("parameter '{}' {} is missing", parameter.name, parameter.shape);
  } catch (const std::runtime_error &error) {
    fail("{} does not fit solver '{}': {}", path.string(), model.plan().solver, error.what());
  }
  for (const auto &[name, parameter] : model.namedParameters())
    if (parameter.requires_grad() && !std::isfinite(parameter.detach().sum().item<float>()))
      fail("{}: parameter '{}' is not finite", path.string(), name);
  std::ranges::move(inheritOptions(under(assignedPrefix, file.metadata), model),
                    std::back_inserter(notes));
  const Recipe trainedSizes = under(recipePrefix + "size ", file.metadata);
  for (const auto &[name, value] : model.plan().sizes)
    if (trainedSizes.contains(name) && trainedSizes.at(name) != value)
      notes.push_back(fmt::format("the weights were trained with {} = {}, and it is {} here", name,
                                  trainedSizes.at(name), value));
  return {notes, under(recipePrefix, file.metadata)};
}

void saveWeights(const fs::path &path, const Model &model, const Tensors &weights,
                 const Recipe &recipe) {
  TensorFile file{{}, metadataFor(model, recipe)};
  for (const auto &[name, tensor] : weights)
    file.tensors["weights/" + name] = tensor.detach().cpu();
  writeSafetensors(path, file);
}

} // namespace loop::runtime
