#include "runtime/train/Segment.h"

#include "runtime/solve/Slots.h"
#include "runtime/support/Error.h"
#include "runtime/train/Autograd.h"
#include "runtime/train/RowGradient.h"
#include "runtime/train/SummedSegment.h"

#include <ATen/ops/_foreach_mul.h>
#include <ATen/ops/from_blob.h>

namespace loop::runtime {

/// A new tensor for each parameter: the gradient that `find` gives on its device, times `scale`. It
/// is undefined for a table that is trained row by row.
static TensorList copyGradients(const Plan &plan, const TensorList &parameters,
                                const std::function<float *(const std::string &)> &find,
                                double scale) {
  TensorList views;
  for (size_t index = 0; index < parameters.size(); ++index) {
    const at::Tensor &parameter = parameters[index];
    if (!plan.parameters[index].indexedBy.empty())
      continue;
    float *values = find(plan.parameters[index].name);
    views.push_back(values ? at::from_blob(values, parameter.sizes(),
                                           at::device(parameter.device()).dtype(at::kFloat))
                           : parameter.new_zeros(parameter.sizes()));
  }
  TensorList gradients = views.empty() ? views : at::_foreach_mul(views, scale);
  for (int64_t index = 0; index < std::ssize(parameters); ++index)
    if (!plan.parameters[index].indexedBy.empty())
      gradients.emplace(gradients.begin() + index);
  return gradients;
}

/// `seeds` are for the loss and then `readouts`. The result is for `parameters` and then `inputs`.
static TensorList pullBack(Slots &slots, const TensorList &parameters,
                           const std::vector<std::string> &readouts, const Tensors &inputs,
                           const Table &allInputs, const TensorList &seeds) {
  const Routine &routine = slots.routine();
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

  slots.backward(examples);

  TensorList gradients = copyGradients(
      slots.plan(), parameters,
      [&](const std::string &name) { return slots.parameterGradient(name); }, 1);
  for (size_t index = 0; index < parameters.size(); ++index)
    if (const Parameter &table = slots.plan().parameters[index]; !table.indexedBy.empty())
      gradients[index] = sumRowGradients(table, allInputs, examples.inputs)
                             .to_dense()
                             .to(parameters[index].device());
  const Tensors inputGradients = toTensors(examples.inputs);
  for (const auto &[name, input] : inputs)
    gradients.push_back(inputGradients.contains(name) ? inputGradients.at(name).to(input.device())
                                                      : at::Tensor());
  return gradients;
}

TensorResults runSegment(const Model &model, const Tensors &inputs, const Tensors &states,
                         int64_t step) {
  if (step < 1)
    fail("optimiser steps count from 1, not {}", step);
  Examples examples = toExamples(model.plan(), model.plan().training(), inputs, states);
  const Settings settings = model.settings(step);
  std::shared_ptr slots = Slots::admit(model, examples, step, settings.tapeLength());
  slots->step(settings.count("segment_length"));
  TensorResults results(slots->read());

  TensorList sources = model.parameters(), outputs{results.loss};
  Tensors differentiated;
  std::vector<std::string> readoutNames;
  for (const auto &[name, input] : inputs) {
    if (input.requires_grad()) {
      differentiated[name] = input.detach();
      sources.push_back(input);
    }
  }
  for (const auto &[name, readout] : results.readouts) {
    readoutNames.push_back(name);
    outputs.push_back(readout);
  }
  outputs =
      recordNode(sources, outputs, [=, parameters = model.parameters()](const TensorList &seeds) {
        return pullBack(*slots, parameters, readoutNames, differentiated, examples.inputs, seeds);
      });
  results.loss = outputs[0];
  for (size_t index = 0; index < readoutNames.size(); ++index)
    results.readouts[readoutNames[index]] = outputs[index + 1];
  return results;
}

std::unique_ptr<SummedSegment> SummedSegment::create(const Model &model, int64_t rows,
                                                     std::optional<int64_t> microBatch) {
  return model.device() ? onGpu(model, rows, microBatch) : onCpu(model, rows);
}

SummedSegment::SummedSegment(const Model &model, int64_t rows)
    : model_(model), results_(model.plan().training(), rows) {
  seeds_.loss = Table(model.plan().training().withRole(Role::LossGradient), rows);
  seeds_.inputs = Table(rowGradientBuffers(model.plan()), rows);
  for (const Column &seed : seeds_.loss.columns)
    std::fill_n(seed.row<float>(0), rows, 1.0f);
}

at::Tensor SummedSegment::run(const Occupants &occupants, const Settings &settings) {
  execute(occupants, settings.count("segment_length"), settings.tapeLength());
  at::Tensor sum = toTensors(results_.loss).begin()->second.sum(at::kDouble);
  return recordNode(model_.parameters(), {sum}, [this](const TensorList &seeds) {
    return copyGradients(
        model_.plan(), model_.parameters(),
        [this](const std::string &name) { return parameterGradient(name); },
        seeds[0].item<double>());
  })[0];
}

} // namespace loop::runtime
