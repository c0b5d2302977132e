#include "runtime/train/Trainer.h"

#include "runtime/support/Error.h"
#include "runtime/train/Autograd.h"
#include "runtime/train/Optimizer.h"
#include "runtime/train/RowGradient.h"

#include <ATen/ops/from_blob.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <cmath>

namespace loop::runtime {

static Table trainingInputs(const Model &model, const Peers &peers) {
  std::vector<Buffer> inputs = model.plan().training().withRole(Role::Input);
  const int64_t batch = model.settings().count("batch");
  if (batch % peers.size != 0)
    fail("{} processes cannot share a batch of {} equally; choose another --batch", peers.size,
         batch);
  return {inputs, batch / peers.size};
}

Trainer::Trainer(Model &model, Peers peers, std::optional<int64_t> microBatch)
    : model_(model), peers_(std::move(peers)), inputs_(trainingInputs(model, peers_)),
      optimizer_(std::make_unique<Optimizer>(model)),
      segment_(SummedSegment::create(model, slots(), microBatch)), examples_(slots()),
      admitted_(slots()), halted_(slots(), 1) {
  if (std::ranges::none_of(model.parameters(), &at::Tensor::requires_grad))
    fail("solver '{}' has no parameter to train", model.plan().solver);
}

Trainer::~Trainer() = default;

void Trainer::refill(const Examples &offered, int64_t step) {
  if (offered.size() != slots())
    fail("the batch size is {}, but {} examples were offered", slots(), offered.size());
  offered.checkTokens(model_.plan());
  for (int64_t row = 0; row < slots(); ++row) {
    if (!halted_[row])
      continue;
    inputs_.copyRow(row, offered.inputs, row);
    examples_[row] = offered.id(row);
    admitted_[row] = step;
  }
}

double Trainer::step(const Examples &offered) {
  const int64_t step = stepsDone_ + 1;
  const Settings settings = model_.settings(step);
  const int64_t maxSegments = settings.count("max_segments");
  refill(offered, step);

  std::vector<Visit> visits(slots());
  for (int64_t row = 0; row < slots(); ++row)
    visits[row] = Visit::inBatch(examples_[row], admitted_[row], firstSlot() + row, batch());
  c10::AutoGradMode recording(true);
  at::Tensor sum = segment_->run({step, visits, inputs_, offered.states}, settings);
  for (int64_t row = 0; row < slots(); ++row)
    halted_[row] = step - admitted_[row] + 1 >= maxSegments ||
                   std::ranges::any_of(summary().halts.columns,
                                       [&](const Column &halt) { return halt.scalar(row) != 0; });

  const double loss = peers_.sum(std::vector{sum.item<double>()})[0] / static_cast<double>(batch());
  if (!std::isfinite(loss))
    throw Diverged(fmt::format("the loss is not finite at step {}", step));
  optimizer_->step(gradientsOf(sum), settings, step);
  stepsDone_ = step;
  return loss;
}

Tensors Trainer::gradientsOf(const at::Tensor &sum) const {
  const double share = 1 / static_cast<double>(batch());
  Tensors gradients;
  std::vector<std::string> names;
  TensorList leaves;
  for (size_t index = 0; index < model_.parameters().size(); ++index) {
    const Parameter &parameter = model_.plan().parameters[index];
    if (!parameter.indexedBy.empty()) {
      gradients[parameter.name] =
          sumRowGradients(parameter, inputs_, segment_->rowGradients(), peers_);
      gradients[parameter.name].values().mul_(share);
    } else if (parameter.optimizer) {
      names.push_back(parameter.name);
      leaves.push_back(model_.parameters()[index]);
    }
  }
  const TensorList dense = leaves.empty() ? leaves : peers_.sum(differentiate(sum, share, leaves));
  for (size_t index = 0; index < dense.size(); ++index)
    gradients[names[index]] = dense[index];
  return gradients;
}

Tensors Trainer::averagedWeights() const {
  Tensors weights = optimizer_->averages();
  weights.merge(model_.namedParameters());
  return weights;
}

Tensors Trainer::state() {
  Tensors state;
  auto add = [&](const std::string &prefix, const Tensors &tensors) {
    for (const auto &[name, tensor] : tensors)
      state[prefix + name] = tensor.detach();
  };
  add("weights/", model_.namedParameters());
  add("ema/", optimizer_->averages());
  add("optimizer/", optimizer_->moments());
  add("slots/inputs/", toTensors(inputs_));
  add("slots/states/", toTensors(results().states));
  state["slots/example"] = at::from_blob(examples_.data(), {slots()}, at::kLong);
  state["slots/admitted"] = at::from_blob(admitted_.data(), {slots()}, at::kLong);
  state["slots/halted"] = at::from_blob(halted_.data(), {slots()}, at::kLong);
  state["step"] = at::from_blob(&stepsDone_, {}, at::kLong);
  return state;
}

} // namespace loop::runtime
