// A whole batch that its owner iterates by hand, with halting off.
#pragma once

#include "runtime/exec/Slot.h"
#include "runtime/model/Model.h"

namespace loop::runtime {

class Slots {
public:
  /// Admits each example to a slot of its own. `step` is 0 for the `solve` routine, or else the
  /// optimiser step for `train`. The slots keep what backward needs for `tapeLength` iterations.
  Slots(const Model &model, const Examples &examples, int64_t step = 0, int64_t tapeLength = 0);

  int64_t size() const { return std::ssize(slots_); }
  Slot &operator[](int64_t row) { return slots_[row]; }
  Executor &executor() { return executor_; }

  void step(int64_t iterations);
  /// Runs the readout. Iteration can go on afterwards.
  Results read();

  Table states() const;
  void setStates(const Table &states);

private:
  Executor executor_;
  std::vector<Slot> slots_;
};

} // namespace loop::runtime
