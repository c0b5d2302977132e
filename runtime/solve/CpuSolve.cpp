// Each thread keeps an example until it halts, and then takes the next.
#include "runtime/exec/Slot.h"
#include "runtime/solve/Schedulers.h"

namespace loop::runtime {

void solveOnCpu(const SolveJob &job) {
  Executor executor(job.model.library(), job.model.plan().solve);
  executor.prepare(job.bindings);

  std::atomic<int64_t> nextRun = 0;
  auto solveRows = [&](Worker &worker) {
    Slot slot(executor);
    Examples example = roomFor(job.model, job.feed, 1);
    for (int64_t run = nextRun++; run < job.runs(); run = nextRun++) {
      slot.admit(worker, job.fetch(run, example, 0), example.inputs, example.states, 0);
      int64_t iterations = 0;
      do {
        if (!executor.team().proceed(worker))
          return;
        slot.step(worker);
      } while (++iterations < job.cap && !slot.halt());
      slot.readout(worker);
      job.finish(run, iterations, slot.halt(), slot.frame());
    }
  };
  executor.team().run(job.batch, solveRows, job.heartbeat);
}

} // namespace loop::runtime
