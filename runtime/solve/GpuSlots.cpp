#include "runtime/gpu/Batch.h"
#include "runtime/gpu/Spares.h"
#include "runtime/solve/Slots.h"

namespace loop::runtime {
namespace {

class GpuSlots final : public Slots {
public:
  GpuSlots(const Model &model, Mode mode, const Examples &examples, int64_t step,
           int64_t tapeLength)
      : Slots(model, mode, examples.size()),
        batch_(model.spares().lend(model, mode, size(), tapeLength)), taped_(tapeLength > 0) {
    std::vector<Visit> visits(size());
    for (int64_t row = 0; row < size(); ++row)
      visits[row] = Visit::inBatch(examples.id(row), step, row, size());
    batch_->bind(model, model.bindings(step));
    batch_->enter(visits, std::vector(size(), true), examples.inputs, examples.states);
    batch_->run({.prepare = true, .admit = true});
  }

  KernelTimer &timer() override { return *batch_; }

  void step(int64_t iterations) override {
    // A tape is filled once in a call, so a graph of it pays only if the call recurs.
    if (taped_)
      return batch_->run({.steps = iterations});
    for (int64_t iteration = 0; iteration < iterations; ++iteration)
      batch_->replay({.steps = 1});
    batch_->synchronize();
  }

  void readout() override { batch_->run({.readout = true}); }
  void fetch(std::span<Table *const> tables) override { batch_->download(tables); }

  void setStates(const Table &states) override { batch_->upload(states); }

  void backward(ExampleGradients &gradients) override {
    batch_->seed(gradients);
    batch_->run({.backward = true});
    batch_->download(std::array{&gradients.inputs});
  }

  float *parameterGradient(const std::string &name) const override {
    return batch_->parameterGradient(name);
  }

private:
  std::shared_ptr<Batch> batch_;
  bool taped_;
};

} // namespace

std::unique_ptr<Slots> Slots::onGpu(const Model &model, Mode mode, const Examples &examples,
                                    int64_t step, int64_t tapeLength) {
  return std::make_unique<GpuSlots>(model, mode, examples, step, tapeLength);
}

} // namespace loop::runtime
