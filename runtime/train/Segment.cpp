#include "runtime/train/Segment.h"

#include "runtime/solve/Slots.h"
#include "runtime/support/Error.h"
#include "runtime/train/Node.h"
#include "runtime/train/RowGradient.h"
#include "runtime/train/SummedSegment.h"

namespace loop::runtime {

TensorResults runSegment(const Model &model, const Tensors &inputs, const Tensors &states,
                         int64_t step, std::optional<int64_t> gradientLength) {
  if (step < 1)
    fail("optimiser steps count from 1, not {}", step);
  const Examples examples = toExamples(model.plan(), model.plan().training(), inputs, states);
  return runSegmentOn(model, inputs, examples, step, gradientLength, {});
}

TensorResults runSegmentOn(const Model &model, const Tensors &inputs, const Examples &examples,
                           int64_t step, std::optional<int64_t> gradientLength,
                           Residence residence) {
  const Settings settings = model.settings(step);
  std::shared_ptr slots = Slots::admit(model, examples, step, settings.tapeLength(gradientLength));
  slots->step(settings.count("segment_length"));
  TensorResults results(slots->read(residence));
  attachNode(results, model, Mode::Train, inputs, examples.inputs, slots);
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
