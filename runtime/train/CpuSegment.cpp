// Each example's backward pass follows its forward pass at once, so one tape serves a thread and
// stays in its cache.
#include "runtime/exec/Backward.h"
#include "runtime/train/SummedSegment.h"

namespace loop::runtime {
namespace {

class CpuSegment final : public SummedSegment {
public:
  CpuSegment(const Model &model, int64_t rows)
      : SummedSegment(model, rows), executor_(model.library(), model.plan().training()),
        backward_(executor_) {}

  KernelTimer &timer() override { return executor_; }

private:
  void execute(const Occupants &in, int64_t iterations, int64_t tapeLength) override {
    const int64_t rows = std::ssize(in.visits);
    executor_.prepare(model_.bindings(in.step));
    if (tapeLength != tapeLength_)
      makeSlots(std::min<int64_t>(executor_.team().size(), rows), tapeLength);
    auto forward = [&](int64_t row, Worker &worker) -> Slot & {
      Slot &slot = slots_[worker.index()];
      if (in.isFresh(row))
        slot.admit(worker, in.visits[row], in.inputs, in.states, row);
      else
        slot.resume(worker, in.visits[row], in.inputs, results_.states, row);
      slot.step(worker, iterations);
      slot.readout(worker);
      results_.store(row, slot.frame());
      return slot;
    };
    backward_.run(rows, forward, seeds_);
  }

  void makeSlots(int64_t count, int64_t tapeLength) {
    Slot::checkMemory(executor_.routine(), count, tapeLength);
    slots_.clear();
    while (std::ssize(slots_) < count)
      slots_.emplace_back(executor_, tapeLength);
    tapeLength_ = tapeLength;
  }

  float *parameterGradient(const std::string &name) const override {
    return backward_.parameterGradient(name);
  }

  Executor executor_;
  Backward backward_;
  std::vector<Slot> slots_; ///< One for each worker.
  std::optional<int64_t> tapeLength_;
};

} // namespace

std::unique_ptr<SummedSegment> SummedSegment::onCpu(const Model &model, int64_t rows) {
  return std::make_unique<CpuSegment>(model, rows);
}

} // namespace loop::runtime
