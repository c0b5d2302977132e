#include "runtime/checkpoint/Checkpoint.h"

#include "runtime/checkpoint/Safetensors.h"
#include "runtime/model/Tensors.h"
#include "runtime/support/Error.h"

namespace loop::runtime {
namespace fs = std::filesystem;
namespace {

constexpr const char *formatKey = "loop_checkpoint", *formatVersion = "1";
constexpr const char *compilerKey = "compiler";
const std::string recipePrefix = "recipe/", assignedPrefix = "assigned/";

/// The entries whose names start with `prefix`, without it.
template <typename Map>
Map under(const std::string &prefix, const Map &all) {
  Map entries;
  for (const auto &[name, value] : all)
    if (name.starts_with(prefix))
      entries[name.substr(prefix.size())] = value;
  return entries;
}

void checkFormat(const fs::path &path, const TensorFile &file) {
  auto format = file.metadata.find(formatKey);
  if (format == file.metadata.end())
    fail("{} is not a checkpoint that loop wrote", path.string());
  if (format->second != formatVersion)
    fail("{} has checkpoint format {}, and this runtime reads format {}", path.string(),
         format->second, formatVersion);
}

std::vector<std::string> differences(const Recipe &saved, const Recipe &wanted) {
  Recipe names = saved;
  names.insert(wanted.begin(), wanted.end());
  auto show = [](const Recipe &recipe, const std::string &name) {
    return recipe.contains(name) ? recipe.at(name) : "absent";
  };
  // Nearly everything differs between two solvers.
  if (show(saved, "solver") != show(wanted, "solver"))
    names = {{"solver", ""}};
  std::vector<std::string> lines;
  for (const auto &[name, value] : names) {
    const std::string was = show(saved, name), now = show(wanted, name);
    if (was != now)
      lines.push_back(name == "program" ? "the program has changed: it computes something else"
                                        : fmt::format("{} was {}, and is now {}", name, was, now));
  }
  return lines;
}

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

} // namespace

Recipe describe(const Model &model) {
  Recipe recipe{{"solver", model.plan().solver},
                {"program", model.plan().program},
                {"seed", fmt::to_string(model.seed())}};
  for (const auto &[name, value] : model.plan().sizes)
    recipe["size " + name] = value;
  for (const auto &[name, value] : model.options())
    recipe["option " + name] = fmt::to_string(static_cast<float>(value));
  const Settings settings = model.settings();
  for (const auto &[name, value] : settings.all())
    recipe[name] = fmt::to_string(static_cast<float>(value));
  // The first changes with the step, and the others are for inference.
  recipe.erase("schedule");
  recipe.erase("cap");
  recipe.erase("restarts");
  return recipe;
}

void saveCheckpoint(const fs::path &path, Trainer &trainer, const Recipe &recipe) {
  TensorFile file{trainer.state(),
                  {{formatKey, formatVersion}, {compilerKey, trainer.model().plan().compiler}}};
  for (auto &[name, tensor] : file.tensors)
    tensor = tensor.cpu();
  for (const auto &[name, tensor] : trainer.model().namedParameters())
    if (tensor.requires_grad() && !allFinite(floats(file.tensors.at("weights/" + name))))
      throw Diverged(
          fmt::format("parameter '{}' is not finite after step {}", name, trainer.stepsDone()));
  for (const auto &[name, value] : recipe)
    file.metadata[recipePrefix + name] = value;
  for (const std::string &name : trainer.model().assignedOptions())
    file.metadata[assignedPrefix + name] = fmt::to_string(trainer.model().options().at(name));
  writeSafetensors(path, file);
}

void restoreCheckpoint(const fs::path &path, Trainer &trainer, const Recipe &recipe) {
  TensorFile file = readSafetensors(path);
  checkFormat(path, file);
  Recipe saved = under(recipePrefix, file.metadata);
  // Two compilers may hash one program differently, and a run should survive an upgrade.
  if (file.metadata[compilerKey] != trainer.model().plan().compiler)
    saved["program"] = trainer.model().plan().program;
  std::vector<std::string> lines = differences(saved, recipe);
  const Tensors state = trainer.state();
  if (lines.empty()) {
    auto layout = [](const Tensors &tensors) {
      Recipe shapes;
      for (const auto &[name, tensor] : tensors)
        shapes[name] = fmt::format("{} {}", toString(tensor.scalar_type()), tensor.sizes().vec());
      return shapes;
    };
    lines = differences(layout(file.tensors), layout(state));
  }
  if (!lines.empty())
    fail("{} is from a different run; repeat its command, or train into another folder\n  {}",
         path.string(), fmt::join(lines, "\n  "));
  if (file.tensors.at("step").item<int64_t>() < 0)
    fail("{} is damaged: its step is negative", path.string());

  for (const auto &[name, tensor] : state)
    tensor.copy_(file.tensors.at(name));
}

std::vector<std::string> loadWeights(fs::path path, Model &model) {
  if (fs::is_directory(path)) {
    if (!fs::exists(path / checkpointFileName))
      fail("{} holds no {}; `loop train` writes one", path.string(), checkpointFileName);
    path /= checkpointFileName;
  }
  const TensorFile file = readSafetensors(path);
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
  std::vector<std::string> notes = inheritOptions(under(assignedPrefix, file.metadata), model);
  const Recipe trainedSizes = under(recipePrefix + "size ", file.metadata);
  for (const auto &[name, value] : model.plan().sizes)
    if (trainedSizes.contains(name) && trainedSizes.at(name) != value)
      notes.push_back(fmt::format("the weights were trained with {} = {}, and it is {} here", name,
                                  trainedSizes.at(name), value));
  return notes;
}

} // namespace loop::runtime
