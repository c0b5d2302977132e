#include "runtime/train/Trainer.h"

#include "runtime/support/Error.h"
#include "runtime/train/Autograd.h"
#include "runtime/train/Optimizer.h"

#include <ATen/ops/from_blob.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <cmath>

namespace loop::runtime {

static Table trainingInputs(const Model &model) {
  std::vector<Buffer> inputs = model.plan().training().withRole(Role::Input);
  return {inputs, model.settings().count("batch")};
}

Trainer::Trainer(Model &model)
    : model_(model), inputs_(trainingInputs(model)),
      segment_(SummedSegment::create(model, batch())),
      optimizer_(std::make_unique<Optimizer>(model)), examples_(batch()), admitted_(batch()),
      halted_(batch(), 1) {
  if (optimizer_->parameters().empty())
    fail("solver '{}' has no parameter to train", model.plan().solver);
}

Trainer::~Trainer() = default;

void Trainer::refill(const Examples &offered, int64_t step) {
  if (offered.size() != batch())
    fail("the batch size is {}, but {} examples were offered", batch(), offered.size());
  offered.checkTokens(model_.plan());
  for (int64_t row = 0; row < batch(); ++row) {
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

  std::vector<Visit> visits(batch());
  for (int64_t row = 0; row < batch(); ++row)
    visits[row] = Visit::inBatch(examples_[row], admitted_[row], row, batch());
  c10::AutoGradMode recording(true);
  at::Tensor sum = segment_->run({step, visits, inputs_, offered.states}, settings);
  for (int64_t row = 0; row < batch(); ++row)
    halted_[row] = step - admitted_[row] + 1 >= maxSegments ||
                   std::ranges::any_of(summary().halts.columns,
                                       [&](const Column &halt) { return halt.scalar(row) != 0; });

  const double share = 1 / static_cast<double>(batch()), loss = sum.item<double>() * share;
  if (!std::isfinite(loss))
    throw Diverged(fmt::format("the loss is not finite at step {}", step));
  optimizer_->step(differentiate(sum, share, optimizer_->parameters()), settings, step);
  stepsDone_ = step;
  return loss;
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
  state["slots/example"] = at::from_blob(examples_.data(), {batch()}, at::kLong);
  state["slots/admitted"] = at::from_blob(admitted_.data(), {batch()}, at::kLong);
  state["slots/halted"] = at::from_blob(halted_.data(), {batch()}, at::kLong);
  state["step"] = at::from_blob(&stepsDone_, {}, at::kLong);
  return state;
}

} // namespace loop::runtime
