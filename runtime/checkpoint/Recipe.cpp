#include "runtime/checkpoint/Recipe.h"

#include "runtime/model/Tensors.h"
#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"

#include <bit>

namespace loop::runtime {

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

std::string fingerprintWeights(const Model &model) {
  uint64_t hash = 0;
  for (const at::Tensor &parameter : model.parameters()) {
    const at::Tensor onHost = parameter.detach().cpu();
    for (float weight : floats(onHost))
      hash = mix(hash, std::bit_cast<uint32_t>(weight));
  }
  return fmt::format("{:016x}", hash);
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

} // namespace loop::runtime
