#include "runtime/solve/Slots.h"

namespace loop::runtime {

Slots::Slots(const Model &model, int64_t size, int64_t step)
    : library_(model.library()), routine_(step == 0 ? plan().solve : plan().training()),
      size_(size) {}

std::unique_ptr<Slots> Slots::admit(const Model &model, const Examples &examples, int64_t step,
                                    int64_t tapeLength) {
  examples.checkTokens(model.plan());
  return (model.device() ? onGpu : onCpu)(model, examples, step, tapeLength);
}

Table Slots::states() {
  Table states(routine().withRole(Role::State), size());
  fetch(states);
  return states;
}

} // namespace loop::runtime
