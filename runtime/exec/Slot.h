// The memory of one example, and its way through the phases of a routine.
#pragma once

#include "runtime/exec/Executor.h"
#include "runtime/exec/Table.h"

namespace loop::runtime {

/// Calls `run` with each backward phase of an example and the position of its forward phase. A
/// position is 0 before admission, and then 1 more than the steps taken. If the tape is too short
/// for them all, `cut` is called where it ends, to zero the gradient of the next state.
template <typename Run, typename Cut>
void forEachBackwardPhase(int64_t lastPosition, int64_t tapeLength, Run run, Cut cut) {
  const int64_t firstTaped = std::max<int64_t>(lastPosition - tapeLength, 1);
  run(Phase::ReadoutBackward, lastPosition);
  for (int64_t position = lastPosition - 1; position >= firstTaped; --position)
    run(Phase::StepBackward, position);
  if (firstTaped > 1)
    cut();
  run(Phase::AdmitBackward, 0);
}

/// The gradients that pass along one example's backward phases.
struct Adjoints {
  Arena slot, state, nextState;

  explicit Adjoints(const Routine &routine);
};

class Slot {
public:
  /// Keeps what `backward` needs for the last `tapeLength` steps.
  explicit Slot(Executor &executor, int64_t tapeLength = 0);

  static double bytesNeeded(const Routine &routine, int64_t tapeLength);
  /// Refuses `count` slots that the machine has no memory for, before any of it is touched.
  static void checkMemory(const Routine &routine, int64_t count, int64_t tapeLength);

  /// Starts on a row of `inputs`, from the program's initial state with any `states` put over it.
  void admit(Worker &worker, Visit visit, const Table &inputs, const Table &states, int64_t row);
  /// Goes on with a visit from a row of `states`, which has them all.
  void resume(Worker &worker, Visit visit, const Table &inputs, const Table &states, int64_t row);
  void step(Worker &worker, int64_t iterations = 1);
  void readout(Worker &worker);

  /// Runs the backward phases from the readout to the admission. `adjoints.slot` holds the seeds.
  void backward(Worker &worker, Adjoints &adjoints, const Arena &sharedGradient);

  /// The first halt condition that held in the last step, or null.
  const Buffer *halt() const;
  /// The inputs, the current state and the results.
  const Frame &frame() const { return frame_; }

private:
  void begin(Visit visit, const Table &inputs, int64_t row);
  void runAdmit(Worker &worker, bool fresh);
  void continueFrom(Worker &worker, const Table &states, int64_t row);
  void moveTo(int64_t position);
  Frame frameAt(int64_t position) const;

  Executor &executor_;
  const Buffer *fresh_, *key_, *stratum_;
  std::vector<const Buffer *> halts_;
  Arena values_;
  std::vector<Arena> states_, tapes_; ///< Rings, indexed by position.
  int64_t tapeLength_, position_ = 0;
  Frame frame_;
};

} // namespace loop::runtime
