#include "runtime/solve/Solve.h"

#include "runtime/solve/Schedulers.h"
#include "runtime/solve/Selection.h"
#include "runtime/support/Error.h"

namespace loop::runtime {

Examples roomFor(const Model &model, const Feed &feed, int64_t rows) {
  Examples examples(model.plan().solve, rows);
  examples.states = Table(feed.states, rows);
  examples.ids.resize(rows);
  return examples;
}

std::string_view statusOf(const Routine &routine, const Buffer *halt, const Frame &frame) {
  for (const Buffer &buffer : routine.buffers)
    if (buffer.role == Role::Readout && buffer.type == ElementType::F32 &&
        !allFinite(frame.floats(buffer)))
      return nonFinite;
  return halt ? std::string_view(halt->name) : "capped";
}

Visit SolveJob::fetch(int64_t run, Examples &into, int64_t intoRow) const {
  feed.write(rowOf(run), into, intoRow);
  into.checkTokens(model.plan(), intoRow);
  return {into.id(intoRow), 0, restartOf(run)};
}

void solve(const Model &model, const Feed &feed, int64_t batch, const Decide &decide,
           Heartbeat heartbeat, const Collect &collectEach) {
  if (batch < 1)
    fail("the batch size must be positive, not {}", batch);
  const Settings settings = model.settings();
  SolveJob job{
      model, feed, model.bindings(), batch, settings.count("cap"), {}, std::move(heartbeat)};
  job.bindings.restarts = settings.restarts();
  job.batch = std::min(batch, job.runs());

  const Routine &routine = model.plan().solve;
  Selection selection(routine, settings.restarts(), decide);
  job.finish = [&](int64_t run, int64_t iterations, const Buffer *halt, const Frame &frame) {
    if (collectEach)
      collectEach(job.rowOf(run), frame);
    selection.offer(job.rowOf(run),
                    {iterations, statusOf(routine, halt, frame), job.restartOf(run)}, frame);
  };
  if (job.runs() > 0)
    (model.device() ? solveOnGpu : solveOnCpu)(job);
}

std::vector<Outcome> solve(const Model &model, const Examples &examples, int64_t batch,
                           const Collect &collect, Heartbeat heartbeat) {
  examples.checkTokens(model.plan());
  auto write = [&](int64_t row, Examples &into, int64_t intoRow) {
    into.inputs.copyRow(intoRow, examples.inputs, row);
    into.states.copyRow(intoRow, examples.states, row);
    into.ids[intoRow] = examples.id(row);
  };
  std::vector<Outcome> outcomes(examples.size());
  auto decide = [&](int64_t row, const Outcome &outcome, const Frame &frame) {
    outcomes[row] = outcome;
    collect(row, frame);
  };
  const std::vector<Column> &states = examples.states.columns;
  solve(model, {examples.size(), {states.begin(), states.end()}, write}, batch, decide,
        std::move(heartbeat));
  return outcomes;
}

} // namespace loop::runtime
