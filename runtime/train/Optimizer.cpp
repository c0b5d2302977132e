#include "runtime/train/Optimizer.h"

namespace loop::runtime {

static bool isAdam(OptimizerKind kind) {
  return kind == OptimizerKind::AdamW || kind == OptimizerKind::AdamAtan2;
}

static Hyperparameters hyperparameters(const Settings &settings, size_t optimizer,
                                       OptimizerKind kind) {
  auto argument = [&](const char *name) { return settings.optimizerArgument(optimizer, name); };
  Hyperparameters with{.rate = argument("lr") * settings.value("schedule"),
                       .decay = argument("decay")};
  if (kind == OptimizerKind::Muon)
    with.momentum = argument("momentum");
  if (isAdam(kind)) {
    with.beta1 = argument("beta1");
    with.beta2 = argument("beta2");
  }
  if (kind == OptimizerKind::AdamW)
    with.epsilon = argument("epsilon");
  if (kind == OptimizerKind::AdamAtan2) {
    with.gain = argument("gain");
    with.debiasStep = argument("debias_step") != 0;
  }
  return with;
}

Optimizer::Optimizer(const Model &model) : plan_(model.plan()) {
  const bool averaging = model.settings().value("ema") != 0;
  for (size_t index = 0; index < plan_.parameters.size(); ++index) {
    const Parameter &parameter = plan_.parameters[index];
    const std::optional<OptimizerKind> kind = plan_.optimizerOf(parameter);
    if (!kind)
      continue;
    Trained &entry = trained_.emplace_back();
    entry.parameter = &parameter;
    entry.leaf = model.parameters()[index];
    if (isAdam(*kind)) {
      entry.mean = entry.leaf.new_zeros(parameter.shape);
      entry.meanSquare = entry.leaf.new_zeros(parameter.shape);
    }
    if (averaging && kind != OptimizerKind::SignDescent)
      entry.average = entry.leaf.detach().clone();
  }
  formGroups();
}

void Optimizer::formGroups() {
  std::map<std::pair<size_t, Shape>, std::vector<size_t>> byKey;
  for (size_t index = 0; index < trained_.size(); ++index) {
    const Parameter &parameter = *trained_[index].parameter;
    Shape matrix;
    if (plan_.optimizerOf(parameter) == OptimizerKind::Muon) {
      const int64_t rows = parameter.shape.empty() ? 1 : parameter.shape.front();
      matrix = {rows, parameter.elements() / rows};
    }
    byKey[{*parameter.optimizer, matrix}].push_back(index);
  }
  for (const auto &[key, members] : byKey) {
    const auto &[optimizer, matrix] = key;
    Group &group = groups_.emplace_back(Group{optimizer, members, {}});
    if (matrix.empty())
      continue;
    group.momenta =
        trained_[members[0]].leaf.new_zeros({std::ssize(members), matrix[0], matrix[1]});
    for (int64_t place = 0; place < std::ssize(members); ++place) {
      Trained &entry = trained_[members[place]];
      entry.mean = group.momenta[place].view(entry.parameter->shape);
    }
  }
}

TensorList Optimizer::collect(const Group &group, at::Tensor Trained::*field) const {
  TensorList tensors;
  for (size_t member : group.members)
    tensors.push_back(trained_[member].*field);
  return tensors;
}

/// Sign descent ignores a gradient's size, which can be vast, so its tables are left out.
void Optimizer::clip(double limit) const {
  TensorList gradients;
  for (const Trained &entry : trained_)
    if (plan_.optimizerOf(*entry.parameter) != OptimizerKind::SignDescent)
      gradients.push_back(entry.gradient);
  if (!gradients.empty())
    clipNorm(gradients, limit);
}

void Optimizer::step(const Tensors &gradients, const Settings &settings, int64_t step) {
  for (Trained &entry : trained_) {
    entry.gradient = gradients.at(entry.parameter->name);
    entry.weights = entry.leaf.detach();
    // Not every fused op tells autograd of its writes.
    entry.leaf.unsafeGetTensorImpl()->bump_version();
  }

  if (settings.has("clip") && settings.value("clip") > 0)
    clip(settings.value("clip"));

  TensorList directions;
  std::vector<std::pair<TensorList, Hyperparameters>> muonGroups;
  for (const Group &group : groups_) {
    const OptimizerKind kind = plan_.optimizers[group.optimizer];
    const Hyperparameters with = hyperparameters(settings, group.optimizer, kind);
    switch (kind) {
    case OptimizerKind::AdamW:
    case OptimizerKind::AdamAtan2:
      (kind == OptimizerKind::AdamW ? adamW : adamAtan2)(
          collect(group, &Trained::weights), collect(group, &Trained::gradient),
          collect(group, &Trained::mean), collect(group, &Trained::meanSquare), with, step);
      break;
    case OptimizerKind::Muon:
      directions.push_back(muonDirections(collect(group, &Trained::gradient), group.momenta, with));
      muonGroups.emplace_back(collect(group, &Trained::weights), with);
      break;
    case OptimizerKind::SignDescent:
      for (size_t member : group.members)
        signDescent(trained_[member].weights, trained_[member].gradient, with);
      break;
    }
  }
  orthogonalize(directions);
  for (size_t index = 0; index < directions.size(); ++index)
    muonDescent(muonGroups[index].first, directions[index], muonGroups[index].second);

  TensorList averages, averaged;
  for (const Trained &entry : trained_) {
    if (entry.parameter->unit)
      normalizeRows(entry.weights);
    if (entry.average.defined()) {
      averages.push_back(entry.average);
      averaged.push_back(entry.weights);
    }
  }
  updateAverages(averages, averaged, settings.value("ema"));
}

Tensors Optimizer::named(at::Tensor Trained::*field, const std::string &suffix) const {
  Tensors tensors;
  for (const Trained &entry : trained_)
    if ((entry.*field).defined())
      tensors[entry.parameter->name + suffix] = entry.*field;
  return tensors;
}

Tensors Optimizer::gradients() const {
  Tensors gradients = named(&Trained::gradient);
  for (auto &[name, gradient] : gradients)
    gradient = gradient.to_dense();
  return gradients;
}

Tensors Optimizer::averages() const { return named(&Trained::average); }

Tensors Optimizer::moments() const {
  Tensors moments = named(&Trained::mean, "/mean");
  moments.merge(named(&Trained::meanSquare, "/mean_square"));
  return moments;
}

} // namespace loop::runtime
