#include "runtime/checkpoint/Checkpoint.h"

#include "runtime/checkpoint/Format.h"
#include "runtime/model/Tensors.h"
#include "runtime/support/Error.h"

namespace loop::runtime {
namespace fs = std::filesystem;

static bool hasRowForEachSlot(const std::string &name) { return name.starts_with("slots/"); }

void saveCheckpoint(const fs::path &path, Trainer &trainer, const Recipe &recipe) {
  TensorFile file{trainer.state(), metadataFor(trainer.model(), recipe)};
  for (auto &[name, tensor] : file.tensors)
    if (hasRowForEachSlot(name))
      tensor = trainer.peers().joinRows(tensor);
  if (!trainer.peers().leads())
    return;
  for (auto &[name, tensor] : file.tensors)
    tensor = tensor.cpu();
  for (const auto &[name, tensor] : trainer.model().namedParameters())
    if (tensor.requires_grad() && !allFinite(floats(file.tensors.at("weights/" + name))))
      throw Diverged(
          fmt::format("parameter '{}' is not finite after step {}", name, trainer.stepsDone()));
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
    for (auto &[name, tensor] : file.tensors)
      if (hasRowForEachSlot(name) && tensor.dim() > 0 && tensor.size(0) == trainer.batch())
        tensor = tensor.narrow(0, trainer.firstSlot(), trainer.slots());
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

} // namespace loop::runtime
