// Each thread keeps an example until it halts, and then takes the next.
#include "runtime/exec/Slot.h"
#include "runtime/solve/Schedulers.h"

namespace loop::runtime {

void solveOnCpu(const SolveJob &job) {
  const Examples &examples = job.examples;
  Executor executor(job.model.library(), job.model.plan().solve);
  executor.prepare(job.model.bindings());

  std::atomic<int64_t> nextRow = 0;
  auto solveRows = [&](Worker &worker) {
    Slot slot(executor);
    for (int64_t row = nextRow++; row < examples.size(); row = nextRow++) {
      slot.admit(worker, {examples.id(row), 0}, examples.inputs, examples.states, row);
      int64_t iterations = 0;
      do {
        if (!executor.team().proceed(worker))
          return;
        slot.step(worker);
      } while (++iterations < job.cap && !slot.halt());
      slot.readout(worker);
      job.finish(row, iterations, slot.halt(), slot.frame());
    }
  };
  executor.team().run(job.batch, solveRows, job.heartbeat);
}

} // namespace loop::runtime
