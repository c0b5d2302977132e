#include "runtime/solve/Solve.h"

#include "runtime/solve/Schedulers.h"
#include "runtime/solve/Selection.h"
#include "runtime/support/Error.h"

namespace loop::runtime {

std::vector<Outcome> solve(const Model &model, const Examples &examples, int64_t batch,
                           const Collect &collect, Heartbeat heartbeat,
                           const Collect &collectEach) {
  if (batch < 1)
    fail("the batch size must be positive, not {}", batch);
  examples.checkTokens(model.plan());
  const Settings settings = model.settings();
  SolveJob job{
      model, examples, model.bindings(), batch, settings.count("cap"), {}, std::move(heartbeat)};
  job.bindings.restarts = settings.restarts();
  job.batch = std::min(batch, job.runs());

  std::vector<Outcome> outcomes(examples.size());
  Selection selection(model.plan().solve, settings.restarts(),
                      [&](int64_t row, const Outcome &outcome, const Frame &frame) {
                        outcomes[row] = outcome;
                        collect(row, frame);
                      });
  const std::vector<Buffer> readouts = model.plan().solve.withRole(Role::Readout);
  job.finish = [&](int64_t run, int64_t iterations, const Buffer *halt, const Frame &frame) {
    Outcome outcome{iterations, halt ? std::string_view(halt->name) : "capped",
                    job.visitOf(run).restart};
    for (const Buffer &readout : readouts)
      if (readout.type == ElementType::F32 && !allFinite(frame.floats(readout)))
        outcome.status = nonFinite;
    if (collectEach)
      collectEach(job.rowOf(run), frame);
    selection.offer(job.rowOf(run), outcome, frame);
  };
  if (job.runs() > 0)
    (model.device() ? solveOnGpu : solveOnCpu)(job);
  return outcomes;
}

} // namespace loop::runtime
