#include "runtime/train/Optimizer.h"

#include "runtime/exec/Threads.h"

#include <ATen/ops/baddbmm.h>
#include <ATen/ops/zeros.h>

#include <cmath>

namespace loop::runtime {
namespace {

/// Five Newton-Schulz steps, in place, that take each matrix's singular values close to 1.
void orthogonalize(const at::Tensor &stack) {
  constexpr double a = 3.4445, b = -4.7750, c = 2.0315;
  // The Gram matrix is taken on the shorter side.
  const bool tall = stack.size(1) > stack.size(2);
  at::Tensor x = stack;
  for (int step = 0; step < 5; ++step) {
    at::Tensor gram = tall ? x.mT().bmm(x) : x.bmm(x.mT());
    at::Tensor polynomial = at::baddbmm(gram, gram, gram, b, c);
    x = tall ? at::baddbmm(x, x, polynomial, a) : at::baddbmm(x, polynomial, x, a);
  }
  stack.copy_(x);
}

/// Deals the matrices out to the threads in turn, which is quicker than sharing each product. With
/// too few matrices for that, it leaves the threading to LibTorch.
void orthogonalizeAll(const std::vector<at::Tensor> &stacks) {
  int64_t matrices = 0;
  for (const at::Tensor &stack : stacks)
    matrices += stack.size(0);
  const int64_t hands = matrices >= threadCount() ? threadCount() : 1;
  parallelFor(hands, 1, [&](int64_t begin, int64_t end) {
    for (int64_t hand = begin; hand < end; ++hand) {
      int64_t first = hand;
      for (const at::Tensor &stack : stacks) {
        if (first < stack.size(0))
          orthogonalize(stack.slice(0, first, std::nullopt, hands));
        first = (first + hands - stack.size(0) % hands) % hands;
      }
    }
  });
}

int64_t rowWidth(const Parameter &parameter) {
  return parameter.shape.empty() ? 1 : parameter.shape.back();
}

Hyperparameters hyperparameters(const Settings &settings, size_t optimizer, OptimizerKind kind) {
  auto argument = [&](const char *name) { return settings.optimizerArgument(optimizer, name); };
  Hyperparameters with{.rate = argument("lr") * settings.value("schedule"),
                       .decay = argument("decay")};
  if (kind == OptimizerKind::Muon)
    with.momentum = argument("momentum");
  if (kind == OptimizerKind::AdamW) {
    with.beta1 = argument("beta1");
    with.beta2 = argument("beta2");
    with.epsilon = argument("epsilon");
  }
  return with;
}

} // namespace

Optimizer::Optimizer(const Model &model) : plan_(model.plan()) {
  const bool averaging = model.settings().value("ema") != 0;
  for (size_t index = 0; index < plan_.parameters.size(); ++index) {
    const Parameter &parameter = plan_.parameters[index];
    if (!parameter.optimizer)
      continue;
    Trained &entry = trained_.emplace_back();
    entry.parameter = &parameter;
    entry.kind = plan_.optimizers[*parameter.optimizer];
    entry.weights = model.parameters()[index];
    if (entry.kind == OptimizerKind::SignDescent)
      continue;
    entry.mean = at::zeros(parameter.shape, at::kFloat);
    if (entry.kind == OptimizerKind::AdamW)
      entry.meanSquare = at::zeros(parameter.shape, at::kFloat);
    if (averaging)
      entry.average = entry.weights.detach().clone();
  }
  stackMuonMatrices();
}

void Optimizer::stackMuonMatrices() {
  std::map<std::pair<int64_t, int64_t>, std::vector<Trained *>> byShape;
  for (Trained &entry : trained_) {
    if (entry.kind != OptimizerKind::Muon)
      continue;
    int64_t rows = entry.parameter->shape.empty() ? 1 : entry.parameter->shape.front();
    byShape[{rows, entry.parameter->elements() / rows}].push_back(&entry);
  }
  for (const auto &[shape, entries] : byShape) {
    stacks_.push_back(at::zeros({std::ssize(entries), shape.first, shape.second}, at::kFloat));
    for (int64_t index = 0; index < std::ssize(entries); ++index)
      entries[index]->direction = stacks_.back()[index];
  }
}

void Optimizer::forEachParameter(const std::function<void(Trained &)> &update) {
  std::atomic<size_t> next = 0;
  parallelFor(std::ssize(trained_), 1, [&](int64_t, int64_t) {
    for (size_t index = next++; index < trained_.size(); index = next++)
      update(trained_[index]);
  });
}

void Optimizer::step(const std::vector<at::Tensor> &gradients, const Settings &settings,
                     int64_t step) {
  std::vector<Hyperparameters> arguments;
  arguments.reserve(plan_.optimizers.size());
  for (size_t index = 0; index < plan_.optimizers.size(); ++index)
    arguments.push_back(hyperparameters(settings, index, plan_.optimizers[index]));
  const double averageRate = settings.value("ema");
  for (size_t index = 0; index < trained_.size(); ++index) {
    trained_[index].gradient = gradients[index].contiguous();
    // Autograd cannot see writes through a pointer.
    trained_[index].weights.unsafeGetTensorImpl()->bump_version();
  }

  forEachParameter([&](Trained &entry) {
    if (entry.kind == OptimizerKind::Muon)
      muonDirection(floats(entry.gradient), floats(entry.mean), floats(entry.direction),
                    arguments[*entry.parameter->optimizer]);
  });
  orthogonalizeAll(stacks_);

  forEachParameter([&](Trained &entry) {
    const Hyperparameters &with = arguments[*entry.parameter->optimizer];
    std::span<float> weights = floats(entry.weights), gradient = floats(entry.gradient);
    switch (entry.kind) {
    case OptimizerKind::AdamW:
      adamW(weights, gradient, floats(entry.mean), floats(entry.meanSquare), with, step);
      break;
    case OptimizerKind::Muon: {
      double aspect = static_cast<double>(entry.direction.size(0)) / entry.direction.size(1);
      descend(weights, floats(entry.direction), std::sqrt(std::max(1.0, aspect)), with);
      break;
    }
    case OptimizerKind::SignDescent:
      signDescent(weights, gradient, rowWidth(*entry.parameter), with);
      break;
    }
    if (entry.parameter->unit)
      normalizeRows(weights, rowWidth(*entry.parameter));
    if (entry.average.defined())
      updateAverage(floats(entry.average), weights, averageRate);
  });
}

std::vector<at::Tensor> Optimizer::parameters() const {
  std::vector<at::Tensor> parameters;
  parameters.reserve(trained_.size());
  for (const Trained &entry : trained_)
    parameters.push_back(entry.weights);
  return parameters;
}

Tensors Optimizer::gradients() const {
  Tensors gradients;
  for (const Trained &entry : trained_)
    if (entry.gradient.defined())
      gradients[entry.parameter->name] = entry.gradient;
  return gradients;
}

Tensors Optimizer::averages() const {
  Tensors averages;
  for (const Trained &entry : trained_)
    if (entry.average.defined())
      averages[entry.parameter->name] = entry.average;
  return averages;
}

Tensors Optimizer::moments() const {
  Tensors moments;
  for (const Trained &entry : trained_) {
    if (entry.mean.defined())
      moments[entry.parameter->name + "/mean"] = entry.mean;
    if (entry.meanSquare.defined())
      moments[entry.parameter->name + "/mean_square"] = entry.meanSquare;
  }
  return moments;
}

} // namespace loop::runtime
