#include "runtime/train/Replay.h"

#include "runtime/exec/Backward.h"
#include "runtime/gpu/Batch.h"
#include "runtime/model/Tensors.h"
#include "runtime/support/Error.h"

#include <ATen/ops/tensor.h>

#include <algorithm>

namespace loop::runtime {
namespace {

/// As in training, a thread takes an example forward and then backward, on one tape.
class CpuReplay final : public BackwardPass {
public:
  explicit CpuReplay(History history) : past_(std::move(history)) {}

  void backward(ExampleGradients &gradients) override {
    const Examples &examples = past_.examples;
    const Routine &routine = past_.model.plan().routine(past_.mode);
    Executor &executor = executor_.emplace(past_.model.library(), routine);
    executor.prepare(past_.model.bindings(past_.step));

    const int64_t tapeLength = std::min(std::ranges::max(past_.iterations), past_.gradientLength);
    const int64_t tapes = std::min<int64_t>(executor.team().size(), examples.size());
    if (Slot::bytesNeeded(routine, tapeLength) * tapes > hostMemoryBytes() / 2.0)
      fail("a gradient through {} iterations needs more memory than this machine can spare; give a "
           "smaller gradient_length, or lower the cap",
           tapeLength);
    std::vector<Slot> slots;
    while (std::ssize(slots) < tapes)
      slots.emplace_back(executor, tapeLength);
    auto forward = [&](int64_t row, Worker &worker) -> Slot & {
      Slot &slot = slots[worker.index()];
      slot.admit(worker, past_.visits[row], examples.inputs, examples.states, row);
      slot.step(worker, past_.iterations[row]);
      slot.readout(worker);
      return slot;
    };
    backward_.emplace(executor).run(examples.size(), forward, gradients);
  }

  float *parameterGradient(const std::string &name) const override {
    return backward_->parameterGradient(name);
  }

private:
  History past_;
  std::optional<Executor> executor_;
  std::optional<Backward> backward_;
};

at::Tensor indicesOn(const at::Tensor &like, std::span<const int64_t> rows) {
  return at::tensor(at::IntArrayRef(rows.data(), rows.size())).to(like.device());
}

Table takeRows(const Table &from, std::span<const int64_t> rows) {
  Table taken({}, std::ssize(rows));
  for (const Column &column : from.columns) {
    const at::Tensor all = toTensor(column, from.rows);
    const Residence residence = column.onDevice ? Residence(all.device()) : std::nullopt;
    taken.columns.push_back(makeTable({column}, taken.rows, residence).columns.front());
    toTensor(taken.columns.back(), taken.rows).copy_(all.index_select(0, indicesOn(all, rows)));
  }
  return taken;
}

void putRows(const Table &into, std::span<const int64_t> rows, const Table &taken) {
  const Tensors values = toTensors(taken);
  for (const auto &[name, all] : toTensors(into))
    all.index_copy_(0, indicesOn(all, rows), values.at(name));
}

/// Examples that took equally many iterations go together, as many at a time as fit.
class GpuReplay final : public BackwardPass {
public:
  explicit GpuReplay(History history) : past_(std::move(history)) {}

  void backward(ExampleGradients &gradients) override {
    std::map<int64_t, std::vector<int64_t>> rowsByIterations;
    for (int64_t row = 0; row < past_.examples.size(); ++row)
      rowsByIterations[past_.iterations[row]].push_back(row);
    total_.reset();
    for (const auto &[iterations, rows] : rowsByIterations) {
      const int64_t tapeLength = std::min(iterations, past_.gradientLength);
      const int64_t capacity =
          std::min(std::ssize(rows), Batch::largestFitting(past_.model, past_.mode, tapeLength));
      Batch batch(past_.model, past_.mode, capacity, tapeLength);
      batch.bind(past_.model, past_.model.bindings(past_.step));
      for (int64_t first = 0; first < std::ssize(rows); first += capacity)
        runRows(batch, std::span(rows).subspan(first, std::min(capacity, std::ssize(rows) - first)),
                iterations, gradients);
    }
  }

  float *parameterGradient(const std::string &name) const override {
    return gradientIn(total_, past_.model.device()->target().routine(past_.mode), name);
  }

private:
  void runRows(Batch &batch, std::span<const int64_t> rows, int64_t iterations,
               ExampleGradients &gradients) {
    std::vector<Visit> visits;
    for (int64_t row : rows)
      visits.push_back(past_.visits[row]);
    ExampleGradients own{takeRows(gradients.loss, rows), takeRows(gradients.readouts, rows),
                         takeRows(gradients.inputs, rows)};
    batch.setWidth(std::ssize(rows));
    batch.enter(visits, std::vector(rows.size(), true), takeRows(past_.examples.inputs, rows),
                takeRows(past_.examples.states, rows));
    batch.seed(own);
    batch.run(
        {.prepare = true, .admit = true, .steps = iterations, .readout = true, .backward = true});
    batch.download(std::array{&own.inputs});
    putRows(gradients.inputs, rows, own.inputs);
    total_ =
        total_.defined() ? total_.add_(batch.sharedGradients()) : batch.sharedGradients().clone();
  }

  History past_;
  at::Tensor total_;
};

} // namespace

std::shared_ptr<BackwardPass> replayOf(History history) {
  if (history.model.device())
    return std::make_shared<GpuReplay>(std::move(history));
  return std::make_shared<CpuReplay>(std::move(history));
}

} // namespace loop::runtime
