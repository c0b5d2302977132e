// Training over persistent slots: each step is one segment and one optimiser step.
#pragma once

#include "runtime/peers/Peers.h"
#include "runtime/train/SummedSegment.h"

namespace loop::runtime {

class Optimizer;

/// Thrown when the loss or the weights stop being finite.
struct Diverged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Trainer {
public:
  /// Fixes the batch size from the model's settings. Each of the peers holds an equal run of the
  /// slots, and all that follows is about this one's. The model must outlive the trainer.
  explicit Trainer(Model &model, Peers peers = {}, std::optional<int64_t> microBatch = {});
  ~Trainer();

  /// Offers row i to slot i, which takes it only if it has halted. Gives the mean loss of the
  /// whole batch. If that is not finite, throws Diverged and leaves the weights as they were.
  double step(const Examples &offered);

  const Model &model() const { return model_; }
  const Peers &peers() const { return peers_; }
  int64_t slots() const { return inputs_.rows; }
  int64_t firstSlot() const { return slots() * peers_.rank; }
  /// The slots of all the peers.
  int64_t batch() const { return slots() * peers_.size; }
  int64_t microBatches() const { return segment_->microBatches(); }
  int64_t stepsDone() const { return stepsDone_; }
  KernelTimer &timer() { return segment_->timer(); }
  const Optimizer &optimizer() const { return *optimizer_; }

  /// What the slots held at the end of the last segment. The next step overwrites it.
  const Results &results() { return segment_->results(); }
  /// The same, with only the losses, metrics and halts up to date. It costs a GPU nothing.
  const Results &summary() const { return segment_->summary(); }
  const std::vector<int64_t> &examples() const { return examples_; }
  /// 1 for each slot that will take the next example offered to it.
  const std::vector<int64_t> &halted() const { return halted_; }

  /// The weights for inference: each parameter's moving average, or itself if it has none.
  Tensors averagedWeights() const;

  /// Everything that later steps depend on, as live views: read them to save, or fill them
  /// before the next step to resume. Some are on the model's device.
  Tensors state();

private:
  void refill(const Examples &offered, int64_t step);
  /// Of the whole batch's mean loss, given this process's summed loss.
  Tensors gradientsOf(const at::Tensor &sum) const;

  Model &model_;
  Peers peers_;
  Table inputs_;
  std::unique_ptr<Optimizer> optimizer_; ///< First, so that micro-batches fit in what it leaves.
  std::unique_ptr<SummedSegment> segment_;
  int64_t stepsDone_ = 0;
  // For each slot: its example, the step at which it took it, and whether it is done with it.
  std::vector<int64_t> examples_, admitted_, halted_;
};

} // namespace loop::runtime
