#include "runtime/checkpoint/Checkpoint.h"

#include "runtime/checkpoint/Safetensors.h"
#include "runtime/model/Tensors.h"
#include "runtime/support/Error.h"

namespace loop::runtime {
namespace fs = std::filesystem;
namespace {

constexpr const char *formatKey = "loop_checkpoint", *formatVersion = "1";
constexpr const char *libraryKey = "library";
const std::string recipePrefix = "recipe/";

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

std::string libraryFingerprint(const Model &model) {
  return fmt::format("{:016x}", model.library()->fingerprint());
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
  for (const auto &[name, value] : names)
    if (show(saved, name) != show(wanted, name))
      lines.push_back(
          fmt::format("{} was {}, and is now {}", name, show(saved, name), show(wanted, name)));
  return lines;
}

/// Options that inference reads, and that were not at their present values in training.
std::vector<std::string> optionNotes(const Recipe &saved, const Model &model) {
  std::vector<std::string> notes;
  const Recipe trained = under("option ", saved), current = under("option ", describe(model));
  for (const auto &[name, value] : current)
    if (trained.contains(name) && trained.at(name) != value &&
        model.options().at(name) == model.plan().options.at(name) &&
        model.plan().solve.find(Role::Option, name))
      notes.push_back(fmt::format("the weights were trained with --set {}={}, but it is {} here",
                                  name, trained.at(name), value));
  return notes;
}

} // namespace

Recipe describe(const Model &model) {
  Recipe recipe{{"solver", model.plan().solver}, {"seed", fmt::to_string(model.seed())}};
  for (const auto &[name, value] : model.plan().sizes)
    recipe["size " + name] = value;
  for (const auto &[name, value] : model.options())
    recipe["option " + name] = fmt::to_string(static_cast<float>(value));
  const Settings settings = model.settings();
  for (const auto &[name, value] : settings.all())
    recipe[name] = fmt::to_string(static_cast<float>(value));
  // These follow from the others or play no part in training.
  recipe.erase("schedule");
  recipe.erase("cap");
  return recipe;
}

void saveCheckpoint(const fs::path &path, Trainer &trainer, const Recipe &recipe) {
  TensorFile file{trainer.state(),
                  {{formatKey, formatVersion}, {libraryKey, libraryFingerprint(trainer.model())}}};
  for (const auto &[name, tensor] : trainer.model().namedParameters())
    if (tensor.requires_grad() && !allFinite(floats(tensor)))
      throw Diverged(
          fmt::format("parameter '{}' is not finite after step {}", name, trainer.stepsDone()));
  for (const auto &[name, value] : recipe)
    file.metadata[recipePrefix + name] = value;
  writeSafetensors(path, file);
}

std::vector<std::string> restoreCheckpoint(const fs::path &path, Trainer &trainer,
                                           const Recipe &recipe) {
  TensorFile file = readSafetensors(path);
  checkFormat(path, file);
  std::vector<std::string> lines = differences(under(recipePrefix, file.metadata), recipe);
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
  if (file.metadata[libraryKey] != libraryFingerprint(trainer.model()))
    return {fmt::format("the library has changed since {} was written", path.string())};
  return {};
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
  return optionNotes(under(recipePrefix, file.metadata), model);
}

} // namespace loop::runtime
