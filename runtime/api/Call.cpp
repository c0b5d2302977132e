#include "runtime/api/Call.h"

#include "runtime/support/Error.h"
#include "runtime/train/Node.h"
#include "runtime/train/Replay.h"

#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>
#include <c10/core/GradMode.h>

#include <algorithm>

namespace loop {
using namespace runtime;

std::vector<std::string> statusesOf(const Plan &plan) {
  std::vector<std::string> names = {"running", "capped", "non-finite"};
  for (const Routine *routine : {&plan.solve, plan.train ? &*plan.train : &plan.solve})
    for (const Buffer *halt : routine->halts())
      if (std::ranges::find(names, halt->name) == names.end())
        names.push_back(halt->name);
  return names;
}

Call::Call(const Model &model, const Tensors &given, const CallOptions &options, bool training,
           Residence residence)
    : model(model), options(options), step(training ? options.optimizerStep : 0), inputs(given) {
  if (options.optimizerStep < 1)
    fail("optimiser steps count from 1, not {}", options.optimizerStep);
  if (options.gradientLength < 0 && options.gradientLength)
    fail("the gradient's length cannot be negative");
  for (const auto &[name, state] : options.states)
    if (state.requires_grad() && c10::GradMode::is_enabled())
      fail(
          "no gradient reaches the given state '{}'; detach it, or make it an input of the program",
          name);

  const Routine &routine = training ? model.plan().training() : model.plan().solve;
  const bool isSized = !given.empty() && given.begin()->second.dim() > 0;
  for (const Input &input : model.plan().inputs) {
    // A token that can only be 0 need not be given, and nor need what only the loss reads.
    if (!isSized || given.contains(input.name) || !routine.find(Role::Input, input.name) ||
        (input.limit != 1 && !input.onlyScored))
      continue;
    Shape shape = input.shape;
    shape.insert(shape.begin(), given.begin()->second.size(0));
    inputs[input.name] = at::zeros(shape, scalarType(input.type));
    hasTargets_ &= input.limit == 1;
  }
  examples = toExamples(model.plan(), routine, inputs, options.states, residence);
  if (examples.size() == 0)
    fail("the inputs hold no example");
}

void Call::attachReplay(TensorResults &results, std::vector<Visit> visits,
                        std::vector<int64_t> iterations) const {
  const Mode mode = step > 0 ? Mode::Train : Mode::Replay;
  if (!c10::GradMode::is_enabled() || (mode == Mode::Replay && !model.plan().replay))
    return;
  const Settings settings = model.settings();
  const int64_t usual = mode == Mode::Train && settings.has("gradient_length")
                            ? settings.count("gradient_length")
                            : INT64_MAX;
  attachNode(results, model, mode, inputs, examples.inputs,
             replayOf({model, mode, step, examples, std::move(visits), std::move(iterations),
                       options.gradientLength.value_or(usual)}));
}

std::vector<std::string_view> Call::statusesAfter(const TensorResults &results) const {
  std::vector<std::string_view> statuses(examples.size(), "running");
  for (const Buffer *halt : model.plan().routine(step > 0 ? Mode::Train : Mode::Solve).halts()) {
    const std::span<const float> holds = floats(results.halts.at(halt->name));
    for (size_t row = 0; row < statuses.size(); ++row)
      if (statuses[row] == "running" && holds[row] != 0)
        statuses[row] = halt->name;
  }
  return statuses;
}

Result Call::finish(const TensorResults &results, const std::vector<int64_t> &iterations,
                    const std::vector<std::string_view> &statuses) const {
  const std::vector<std::string> names = statusesOf(model.plan());
  std::vector<int64_t> codes(statuses.size());
  std::ranges::transform(statuses, codes.begin(), [&](std::string_view status) {
    return std::ranges::find(names, status) - names.begin();
  });
  auto column = [](const std::vector<int64_t> &values) {
    return at::from_blob(const_cast<int64_t *>(values.data()), {std::ssize(values)}, at::kLong)
        .clone();
  };
  Result result{results.readouts, {}, results.states, {}, column(iterations), column(codes)};
  if (hasTargets_) {
    result.metrics = results.metrics;
    result.loss = results.loss;
  }

  const c10::Device device = model.location();
  for (Tensors *tensors : {&result.readouts, &result.metrics, &result.states})
    for (auto &[name, tensor] : *tensors)
      tensor = tensor.to(device);
  for (at::Tensor *tensor : {&result.loss, &result.iterations, &result.status})
    if (tensor->defined())
      *tensor = tensor->to(device);
  return result;
}

} // namespace loop
