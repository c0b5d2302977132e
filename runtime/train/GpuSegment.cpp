// The whole segment, forward and backward, is one graph over all slots. States stay on the device
// unless they are asked for.
#include "runtime/gpu/Batch.h"
#include "runtime/train/SummedSegment.h"

namespace loop::runtime {
namespace {

class GpuSegment final : public SummedSegment {
public:
  GpuSegment(const Model &model, int64_t rows) : SummedSegment(model, rows) {
    makeBatch(model.settings().tapeLength());
  }

  const Results &results() override {
    if (!statesOnHost_)
      batch_->download(std::array{&results_.states, &results_.readouts});
    statesOnHost_ = true;
    return results_;
  }

  KernelTimer &timer() override { return *batch_; }

private:
  void execute(const Occupants &in, int64_t iterations, int64_t tapeLength) override {
    if (tapeLength != tapeLength_)
      makeBatch(tapeLength);
    std::vector<bool> fresh(in.visits.size());
    for (int64_t row = 0; row < std::ssize(fresh); ++row)
      fresh[row] = in.isFresh(row);

    batch_->bind(model_, model_.bindings(in.step));
    if (statesOnHost_)
      batch_->upload(results_.states);
    batch_->enter(in.visits, fresh, in.inputs, in.states);
    batch_->seed(seeds_);
    batch_->replay(
        {.prepare = true, .admit = true, .steps = iterations, .readout = true, .backward = true});
    statesOnHost_ = false;
    batch_->download(std::array{&results_.loss, &results_.metrics, &results_.halts});
  }

  void makeBatch(int64_t tapeLength) {
    results(); // The states move to the new batch by way of the host.
    tapeLength_.reset();
    batch_.emplace(model_, true, results_.loss.rows, tapeLength);
    tapeLength_ = tapeLength;
  }

  float *parameterGradient(const std::string &name) const override {
    return batch_->parameterGradient(name);
  }

  std::optional<Batch> batch_;
  std::optional<int64_t> tapeLength_;
  bool statesOnHost_ = true; ///< Whether `results_` has them, perhaps changed since.
};

} // namespace

std::unique_ptr<SummedSegment> SummedSegment::onGpu(const Model &model, int64_t rows) {
  return std::make_unique<GpuSegment>(model, rows);
}

} // namespace loop::runtime
