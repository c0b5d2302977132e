#include "runtime/exec/Backward.h"
#include "runtime/solve/Slots.h"

namespace loop::runtime {
namespace {

class CpuSlots final : public Slots {
public:
  CpuSlots(const Model &model, Mode mode, const Examples &examples, int64_t step,
           int64_t tapeLength)
      : Slots(model, mode, examples.size()), executor_(model.library(), routine()) {
    Slot::checkMemory(routine(), size(), tapeLength);
    executor_.prepare(model.bindings(step));
    slots_.reserve(size());
    for (int64_t row = 0; row < size(); ++row)
      slots_.emplace_back(executor_, tapeLength);
    executor_.team().forEachRow(size(), [&](int64_t row, Worker &worker) {
      slots_[row].admit(worker, Visit::inBatch(examples.id(row), step, row, size()),
                        examples.inputs, examples.states, row);
    });
  }

  KernelTimer &timer() override { return executor_; }

  void step(int64_t iterations) override {
    executor_.team().forEachRow(
        size(), [&](int64_t row, Worker &worker) { slots_[row].step(worker, iterations); });
  }

  void readout() override {
    executor_.team().forEachRow(size(),
                                [&](int64_t row, Worker &worker) { slots_[row].readout(worker); });
  }

  void fetch(std::span<Table *const> tables) override {
    executor_.team().forEachRow(size(), [&](int64_t row, Worker &) {
      for (Table *table : tables)
        table->store(row, slots_[row].frame());
    });
  }

  void setStates(const Table &states) override {
    for (int64_t row = 0; row < size(); ++row)
      states.load(row, slots_[row].frame());
  }

  void backward(ExampleGradients &gradients) override {
    backward_.emplace(executor_).run(
        size(), [&](int64_t row, Worker &) -> Slot & { return slots_[row]; }, gradients);
  }

  float *parameterGradient(const std::string &name) const override {
    return backward_->parameterGradient(name);
  }

private:
  Executor executor_;
  std::vector<Slot> slots_;
  std::optional<Backward> backward_;
};

} // namespace

std::unique_ptr<Slots> Slots::onCpu(const Model &model, Mode mode, const Examples &examples,
                                    int64_t step, int64_t tapeLength) {
  return std::make_unique<CpuSlots>(model, mode, examples, step, tapeLength);
}

} // namespace loop::runtime
