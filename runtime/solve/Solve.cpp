#include "runtime/solve/Solve.h"

#include "runtime/exec/Slot.h"
#include "runtime/support/Error.h"

namespace loop::runtime {

std::vector<Outcome> solve(const Model &model, const Examples &examples, int64_t batch,
                           const Collect &collect, Heartbeat heartbeat) {
  if (batch < 1)
    fail("the batch size must be positive, not {}", batch);
  examples.checkTokens(model.plan());
  const int64_t cap = model.settings().count("cap");
  const std::vector<Buffer> readouts = model.plan().solve.withRole(Role::Readout);
  Executor executor(model.library(), model.plan().solve);
  executor.prepare(model.bindings());

  std::vector<Outcome> outcomes(examples.size());
  std::atomic<int64_t> nextRow = 0;
  auto solveRows = [&](Worker &worker) {
    Slot slot(executor);
    for (int64_t row = nextRow++; row < examples.size(); row = nextRow++) {
      slot.admit(worker, {examples.id(row), 0}, examples.inputs, examples.states, row);
      Outcome outcome{0, "capped"};
      while (outcome.iterations < cap) {
        if (!executor.team().proceed(worker))
          return;
        slot.step(worker);
        ++outcome.iterations;
        if (const Buffer *halt = slot.halt()) {
          outcome.status = halt->name;
          break;
        }
      }
      slot.readout(worker);
      for (const Buffer &readout : readouts)
        if (readout.type == ElementType::F32 && !allFinite(slot.frame().floats(readout)))
          outcome.status = "non-finite";
      outcomes[row] = outcome;
      collect(row, slot.frame());
    }
  };
  executor.team().run(std::min(batch, examples.size()), solveRows, std::move(heartbeat));
  return outcomes;
}

} // namespace loop::runtime
