// A whole batch that its owner iterates by hand, with halting off.
#pragma once

#include "runtime/exec/BackwardPass.h"
#include "runtime/exec/KernelTimer.h"
#include "runtime/model/Model.h"

namespace loop::runtime {

/// Its backward pass comes after `read`.
class Slots : public BackwardPass {
public:
  /// Admits each example to a slot of its own. `step` is 0 for the `solve` routine, or else the
  /// optimiser step for `train`. The slots keep what backward needs for the last `tapeLength`
  /// iterations.
  static std::unique_ptr<Slots> admit(const Model &model, const Examples &examples,
                                      int64_t step = 0, int64_t tapeLength = 0);
  /// Likewise for inference with records.
  static std::unique_ptr<Slots> trace(const Model &model, const Examples &examples);

  int64_t size() const { return size_; }
  const Plan &plan() const { return library_->plan(); }
  /// The CPU's, which describes the tables that go in and out.
  const Routine &routine() const { return routine_; }
  virtual KernelTimer &timer() = 0;

  virtual void step(int64_t iterations) = 0;
  /// Iteration can go on afterwards.
  virtual void readout() = 0;
  /// Runs the readout, and fetches all but the records. The halts always come to the host.
  Results read(std::optional<c10::Device> residence = {});

  /// Fills tables of states, halts, records or results.
  virtual void fetch(std::span<Table *const> tables) = 0;
  Table states();
  virtual void setStates(const Table &states) = 0;

protected:
  Slots(const Model &model, Mode mode, int64_t size);

private:
  static std::unique_ptr<Slots> onCpu(const Model &, Mode, const Examples &, int64_t step,
                                      int64_t tapeLength);
  static std::unique_ptr<Slots> onGpu(const Model &, Mode, const Examples &, int64_t step,
                                      int64_t tapeLength);

  std::shared_ptr<const Library> library_;
  const Routine &routine_;
  int64_t size_;
};

} // namespace loop::runtime
