#include "runtime/train/Segment.h"

#include "runtime/solve/Slots.h"
#include "runtime/support/Error.h"
#include "runtime/train/Autograd.h"

#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>

namespace loop::runtime {

/// A new tensor for each parameter: its gradient times `scale`.
static TensorList parameterGradients(const Plan &plan, const Backward &backward, double scale) {
  TensorList gradients;
  for (const Parameter &parameter : plan.parameters) {
    float *values = backward.parameterGradient(parameter.name);
    gradients.push_back(values ? at::from_blob(values, parameter.shape, at::kFloat).mul(scale)
                               : at::zeros(parameter.shape, at::kFloat));
  }
  return gradients;
}

/// `seeds` are for the loss and then `readouts`. The result is for the parameters and then
/// `inputs`.
static TensorList pullBack(Slots &slots, const std::vector<std::string> &readouts,
                           const std::vector<std::string> &inputs, const TensorList &seeds) {
  const Routine &routine = slots.executor().routine();
  Tensors lossSeed, readoutSeeds;
  if (seeds[0].defined())
    for (const Buffer &buffer : routine.withRole(Role::LossGradient))
      lossSeed[buffer.name] = seeds[0];
  for (size_t index = 0; index < readouts.size(); ++index)
    if (seeds[index + 1].defined() && routine.find(Role::ReadoutGradient, readouts[index]))
      readoutSeeds[readouts[index]] = seeds[index + 1];
  ExampleGradients examples{toTable(routine, Role::LossGradient, lossSeed, slots.size()),
                            toTable(routine, Role::ReadoutGradient, readoutSeeds, slots.size()),
                            Table(routine.withRole(Role::InputGradient), slots.size())};

  Backward backward(slots.executor());
  backward.run(slots.size(), [&](int64_t row, Worker &) -> Slot & { return slots[row]; }, examples);

  TensorList gradients = parameterGradients(slots.executor().plan(), backward, 1);
  Tensors inputGradients = toTensors(examples.inputs);
  for (const std::string &name : inputs)
    gradients.push_back(inputGradients[name]);
  return gradients;
}

TensorResults runSegment(const Model &model, const Tensors &inputs, const Tensors &states,
                         int64_t step) {
  if (step < 1)
    fail("optimiser steps count from 1, not {}", step);
  Examples examples = toExamples(model.plan(), model.plan().training(), inputs, states);
  int64_t iterations = model.settings(step).count("segment_length");
  auto slots = std::make_shared<Slots>(model, examples, step, iterations);
  slots->step(iterations);
  TensorResults results(slots->read());

  TensorList sources = model.parameters(), outputs{results.loss};
  std::vector<std::string> inputNames, readoutNames;
  for (const auto &[name, input] : inputs) {
    if (input.requires_grad()) {
      inputNames.push_back(name);
      sources.push_back(input);
    }
  }
  for (const auto &[name, readout] : results.readouts) {
    readoutNames.push_back(name);
    outputs.push_back(readout);
  }
  outputs = recordNode(sources, outputs, [=](const TensorList &seeds) {
    return pullBack(*slots, readoutNames, inputNames, seeds);
  });
  results.loss = outputs[0];
  for (size_t index = 0; index < readoutNames.size(); ++index)
    results.readouts[readoutNames[index]] = outputs[index + 1];
  return results;
}

SummedSegment::SummedSegment(const Model &model, int64_t rows)
    : model_(model), executor_(model.library(), model.plan().training()), backward_(executor_),
      losses_(executor_.routine().withRole(Role::Loss), rows) {
  seeds_.loss = Table(executor_.routine().withRole(Role::LossGradient), rows);
  for (const Column &seed : seeds_.loss.columns)
    std::fill_n(seed.row<float>(0), rows, 1.0f);
}

at::Tensor SummedSegment::run(int64_t step, int64_t iterations, const Enter &enter,
                              const Leave &leave) {
  executor_.prepare(model_.bindings(step));
  if (iterations != tapeLength_) {
    const int64_t count = std::min<int64_t>(executor_.team().size(), losses_.rows);
    Slot::checkMemory(executor_.routine(), count, iterations);
    slots_.clear();
    while (std::ssize(slots_) < count)
      slots_.emplace_back(executor_, iterations);
    tapeLength_ = iterations;
  }
  auto forward = [&](int64_t row, Worker &worker) -> Slot & {
    Slot &slot = slots_[worker.index()];
    enter(row, slot, worker);
    slot.step(worker, iterations);
    slot.readout(worker);
    losses_.store(row, slot.frame());
    leave(row, slot);
    return slot;
  };
  backward_.run(losses_.rows, forward, seeds_);

  at::Tensor sum = toTensors(losses_).begin()->second.sum(at::kDouble);
  return recordNode(model_.parameters(), {sum}, [this](const TensorList &seeds) {
    return parameterGradients(model_.plan(), backward_, seeds[0].item<double>());
  })[0];
}

} // namespace loop::runtime
