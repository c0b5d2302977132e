#include "runtime/solve/Slots.h"

namespace loop::runtime {

Slots::Slots(const Model &model, const Examples &examples, int64_t step, int64_t tapeLength)
    : executor_(model.library(), step == 0 ? model.plan().solve : model.plan().training()) {
  examples.checkTokens(model.plan());
  Slot::checkMemory(executor_.routine(), examples.size(), tapeLength);
  executor_.prepare(model.bindings(step));
  slots_.reserve(examples.size());
  for (int64_t row = 0; row < examples.size(); ++row)
    slots_.emplace_back(executor_, tapeLength);
  executor_.team().forEachRow(size(), [&](int64_t row, Worker &worker) {
    slots_[row].admit(worker, {examples.id(row), step}, examples.inputs, examples.states, row);
  });
}

void Slots::step(int64_t iterations) {
  executor_.team().forEachRow(
      size(), [&](int64_t row, Worker &worker) { slots_[row].step(worker, iterations); });
}

Results Slots::read() {
  Results results(executor_.routine(), size());
  executor_.team().forEachRow(size(), [&](int64_t row, Worker &worker) {
    slots_[row].readout(worker);
    results.store(row, slots_[row].frame());
  });
  return results;
}

Table Slots::states() const {
  Table states(executor_.routine().withRole(Role::State), size());
  for (int64_t row = 0; row < size(); ++row)
    states.store(row, slots_[row].frame());
  return states;
}

void Slots::setStates(const Table &states) {
  for (int64_t row = 0; row < size(); ++row)
    states.load(row, slots_[row].frame());
}

} // namespace loop::runtime
