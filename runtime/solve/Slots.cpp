#include "runtime/solve/Slots.h"

#include "runtime/model/Tensors.h"

namespace loop::runtime {

Slots::Slots(const Model &model, Mode mode, int64_t size)
    : library_(model.library()),
      routine_(mode == Mode::Train ? plan().training() : plan().routine(mode)), size_(size) {}

std::unique_ptr<Slots> Slots::admit(const Model &model, const Examples &examples, int64_t step,
                                    int64_t tapeLength) {
  examples.checkTokens(model.plan());
  return (model.device() ? onGpu : onCpu)(model, step == 0 ? Mode::Solve : Mode::Train, examples,
                                          step, tapeLength);
}

std::unique_ptr<Slots> Slots::trace(const Model &model, const Examples &examples) {
  examples.checkTokens(model.plan());
  return (model.device() ? onGpu : onCpu)(model, Mode::Trace, examples, 0, 0);
}

Results Slots::read(Residence residence) {
  auto tableOf = [&](Role role) { return makeTable(routine().withRole(role), size(), residence); };
  Results results;
  results.readouts = tableOf(Role::Readout);
  results.metrics = tableOf(Role::Metric);
  results.states = tableOf(Role::State);
  results.loss = tableOf(Role::Loss);
  results.halts = Table(routine().withRole(Role::Halt), size());
  readout();
  fetch(results.tables());
  return results;
}

Table Slots::states() {
  Table states(routine().withRole(Role::State), size());
  fetch(std::array{&states});
  return states;
}

} // namespace loop::runtime
