#include "runtime/exec/Slot.h"

namespace loop::runtime {

Adjoints::Adjoints(const Routine &routine)
    : slot(routine.arenaBytes[Scope::SlotGradient]),
      state(routine.arenaBytes[Scope::StateGradient]),
      nextState(routine.arenaBytes[Scope::NextStateGradient]) {}

Slot::Slot(Executor &executor, int64_t tapeLength)
    : executor_(executor), fresh_(executor.routine().find(Role::Builtin, "fresh")),
      key_(executor.routine().find(Role::Builtin, "example_key")),
      stratum_(executor.routine().find(Role::Builtin, "stratum")),
      values_(executor.routine().arenaBytes[Scope::Slot]), tapeLength_(tapeLength),
      frame_(executor.sharedFrame()) {
  const PerScope<int64_t> &bytes = executor.routine().arenaBytes;
  for (int64_t index = 0; index < tapeLength + 2; ++index)
    states_.emplace_back(bytes[Scope::State]);
  for (int64_t index = 0; index < std::max<int64_t>(tapeLength, 1); ++index)
    tapes_.emplace_back(bytes[Scope::Tape], /*zeroed=*/false);
  frame_.bind(Scope::Slot, values_);
  halts_ = executor.routine().halts();
}

double Slot::bytesNeeded(const Routine &routine, int64_t tapeLength) {
  auto size = [&](Scope scope) { return static_cast<double>(routine.arenaBytes[scope]); };
  return size(Scope::Slot) + (tapeLength + 2) * size(Scope::State) +
         std::max<int64_t>(tapeLength, 1) * size(Scope::Tape);
}

void Slot::checkMemory(const Routine &routine, int64_t count, int64_t tapeLength) {
  checkSlotsFit(count * bytesNeeded(routine, tapeLength), hostMemoryBytes(), "this machine");
}

Frame Slot::frameAt(int64_t position) const {
  Frame frame = frame_;
  frame.bind(Scope::State, states_[position % states_.size()]);
  frame.bind(Scope::NextState, states_[(position + 1) % states_.size()]);
  frame.bind(Scope::Tape, tapes_[position % tapes_.size()]);
  return frame;
}

void Slot::moveTo(int64_t position) {
  position_ = position;
  frame_ = frameAt(position);
}

void Slot::begin(Visit visit, const Table &inputs, int64_t row) {
  moveTo(0);
  frame_.drawRow = executor_.bindings().drawRow(visit);
  frame_.write(stratum_, visit.stratum);
  frame_.writeKey(key_, executor_.bindings().exampleKey(visit));
  inputs.load(row, frame_);
}

void Slot::runAdmit(Worker &worker, bool fresh) {
  frame_.write(fresh_, fresh);
  executor_.run(Phase::Admit, frame_, worker);
  moveTo(1);
}

void Slot::continueFrom(Worker &worker, const Table &states, int64_t row) {
  states.load(row, frame_);
  runAdmit(worker, false);
}

void Slot::admit(Worker &worker, Visit visit, const Table &inputs, const Table &states,
                 int64_t row) {
  begin(visit, inputs, row);
  // The last example may have left a state that is not finite.
  states_[0].clear();
  runAdmit(worker, true);
  if (states.columns.empty())
    return;
  // Admitting again, as from a carried state, keeps gradients out of the values that were replaced.
  std::swap(states_[0], states_[1]);
  moveTo(0);
  continueFrom(worker, states, row);
}

void Slot::resume(Worker &worker, Visit visit, const Table &inputs, const Table &states,
                  int64_t row) {
  begin(visit, inputs, row);
  continueFrom(worker, states, row);
}

void Slot::step(Worker &worker, int64_t iterations) {
  for (int64_t iteration = 0; iteration < iterations; ++iteration) {
    executor_.run(Phase::Step, frame_, worker);
    moveTo(position_ + 1);
  }
}

void Slot::readout(Worker &worker) { executor_.run(Phase::Readout, frame_, worker); }

void Slot::backward(Worker &worker, Adjoints &adjoints, const Arena &sharedGradient) {
  auto run = [&](Phase phase, int64_t position) {
    Frame frame = frameAt(position);
    frame.bind(Scope::SlotGradient, adjoints.slot);
    frame.bind(Scope::StateGradient, adjoints.state);
    frame.bind(Scope::NextStateGradient, adjoints.nextState);
    frame.bind(Scope::SharedGradient, sharedGradient);
    executor_.run(phase, frame, worker);
    std::swap(adjoints.state, adjoints.nextState);
  };
  forEachBackwardPhase(position_, tapeLength_, run, [&] { adjoints.nextState.clear(); });
}

const Buffer *Slot::halt() const {
  for (const Buffer *halt : halts_)
    if (frame_.read(*halt) != 0)
      return halt;
  return nullptr;
}

} // namespace loop::runtime
