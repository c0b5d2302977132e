// A training segment as one autograd node, in its two forms.
#pragma once

#include "runtime/model/Tensors.h"
#include "runtime/train/Backward.h"

namespace loop::runtime {

/// Runs `segment_length` iterations and the readout. The node owns the tape of every example, and
/// passes gradients from the loss and the readouts to the parameters and the float inputs.
TensorResults runSegment(const Model &model, const Tensors &inputs, const Tensors &states = {},
                         int64_t step = 1);

/// Segments of which only the summed loss is differentiated. Each example's backward pass follows
/// its forward pass at once, so one tape serves a thread and stays in its cache.
class SummedSegment {
public:
  /// Puts a row's example into the slot.
  using Enter = std::function<void(int64_t row, Slot &slot, Worker &worker)>;
  /// Takes a row's results from the slot.
  using Leave = std::function<void(int64_t row, const Slot &slot)>;

  SummedSegment(const Model &model, int64_t rows);

  /// Gives the sum of the rows' losses, as a node that holds the gradients until the next run.
  at::Tensor run(int64_t step, int64_t iterations, const Enter &enter, const Leave &leave);

  Executor &executor() { return executor_; }

private:
  const Model &model_;
  Executor executor_;
  Backward backward_;
  ExampleGradients seeds_;
  Table losses_;
  std::vector<Slot> slots_; ///< One for each worker.
  int64_t tapeLength_ = 0;
};

} // namespace loop::runtime
