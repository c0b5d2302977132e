// A micro-batch, forward and backward, is one graph over its slots. States stay on the device
// unless they are asked for.
#include "runtime/gpu/Batch.h"
#include "runtime/model/Tensors.h"
#include "runtime/train/SummedSegment.h"

#include <ATen/ops/zeros.h>

namespace loop::runtime {
namespace {

int64_t divideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

class GpuSegment final : public SummedSegment {
public:
  GpuSegment(const Model &model, int64_t rows, std::optional<int64_t> microBatch)
      : SummedSegment(model, rows), rows_(rows), microBatch_(microBatch) {
    for (const Table *table : {&results_.states, &results_.readouts})
      for (const Column &column : table->columns)
        kept_.push_back({&column, toTensors(*table).at(column.name).view({rows, -1}),
                         at::zeros({rows, column.elements()},
                                   at::device(model.device()->location()).dtype(at::kFloat))});
    makeBatch(model.settings().tapeLength());
  }

  const Results &results() override {
    if (!onHost_)
      for (const Kept &kept : kept_)
        kept.onHost.copy_(kept.onDevice);
    onHost_ = true;
    return results_;
  }

  int64_t microBatches() const override { return divideUp(rows_, batch_->capacity()); }
  KernelTimer &timer() override { return *batch_; }

private:
  /// A state or a readout, for all the rows.
  struct Kept {
    const Column *column;
    at::Tensor onHost, onDevice;
  };

  void execute(const Occupants &in, int64_t iterations, int64_t tapeLength) override {
    if (tapeLength != tapeLength_)
      makeBatch(tapeLength);
    if (std::exchange(onHost_, false))
      for (const Kept &kept : kept_)
        kept.onDevice.copy_(kept.onHost);

    batch_->bind(model_, model_.bindings(in.step));
    for (int64_t first = 0; first < rows_; first += batch_->capacity()) {
      runRows(in, iterations, first, std::min(batch_->capacity(), rows_ - first));
      const at::Tensor gradients = batch_->sharedGradients();
      if (first > 0)
        total_.add_(gradients);
      else
        total_ = microBatches() > 1 ? gradients.clone() : gradients;
    }
  }

  void runRows(const Occupants &in, int64_t iterations, int64_t first, int64_t count) {
    auto part = [&](const Table &table) { return table.slice(first, count); };
    std::vector<bool> fresh(count);
    for (int64_t row = 0; row < count; ++row)
      fresh[row] = in.isFresh(first + row);

    batch_->setWidth(count);
    for (const Kept &kept : kept_)
      if (kept.column->role == Role::State)
        batch_->view(*kept.column).copy_(kept.onDevice.narrow(0, first, count));
    batch_->enter(in.visits.subspan(first, count), fresh, part(in.inputs), part(in.states));
    batch_->seed({part(seeds_.loss), {}, {}});
    batch_->replay(
        {.prepare = true, .admit = true, .steps = iterations, .readout = true, .backward = true});
    for (const Kept &kept : kept_)
      kept.onDevice.narrow(0, first, count).copy_(batch_->view(*kept.column));
    Table loss = part(results_.loss), metrics = part(results_.metrics),
          halts = part(results_.halts), rowGradients = part(seeds_.inputs);
    batch_->download(std::array{&loss, &metrics, &halts, &rowGradients});
  }

  /// Takes the fewest micro-batches that fit, and makes them as equal as it can.
  void makeBatch(int64_t tapeLength) {
    tapeLength_.reset();
    total_.reset();
    batch_.reset();
    const int64_t most =
        microBatch_.value_or(Batch::largestFitting(model_, Mode::Train, tapeLength));
    batch_.emplace(model_, Mode::Train, divideUp(rows_, divideUp(rows_, most)), tapeLength);
    tapeLength_ = tapeLength;
  }

  float *parameterGradient(const std::string &name) const override {
    return gradientIn(total_, model_.device()->target().routine(Mode::Train), name);
  }

  int64_t rows_;
  std::optional<int64_t> microBatch_, tapeLength_;
  std::optional<Batch> batch_;
  std::vector<Kept> kept_;
  at::Tensor total_;   ///< The shared gradients, over all the micro-batches.
  bool onHost_ = true; ///< Whether `results_` has what is kept, perhaps changed since.
};

} // namespace

std::unique_ptr<SummedSegment> SummedSegment::onGpu(const Model &model, int64_t rows,
                                                    std::optional<int64_t> microBatch) {
  return std::make_unique<GpuSegment>(model, rows, microBatch);
}

} // namespace loop::runtime
