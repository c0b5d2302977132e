// Whole-batch halting, under which an example's result depends on the others.
#include "runtime/solve/Schedulers.h"
#include "runtime/solve/Slots.h"
#include "runtime/support/Error.h"

#include <algorithm>
#include <ranges>

namespace loop::runtime {

/// The first halt that holds for every row, or null.
static const Buffer *commonHalt(const Routine &routine, const Table &halts) {
  for (const Column &halt : halts.columns)
    if (std::ranges::all_of(std::views::iota(int64_t{0}, halts.rows),
                            [&](int64_t row) { return halt.scalar(row) != 0; }))
      return routine.find(Role::Halt, halt.name);
  return nullptr;
}

void solveInLockstep(const Model &model, const Feed &feed, int64_t batch, const Decide &decide,
                     const Heartbeat &heartbeat) {
  const Settings settings = model.settings();
  if (settings.restarts() > 1)
    fail("whole-batch halting cannot choose among restarts; add --set restarts=1");
  const Routine &routine = model.plan().solve;
  const Arena values(routine.arenaBytes[Scope::Slot]);
  Frame frame;
  frame.bind(Scope::Slot, values);

  for (int64_t first = 0; first < feed.size; first += batch) {
    const int64_t count = std::min(batch, feed.size - first);
    Examples examples = roomFor(model, feed, batch);
    for (int64_t row = 0; row < count; ++row)
      feed.write(first + row, examples, row);
    for (int64_t row = count; row < batch; ++row)
      examples.ids[row] = -row; // No example's.

    const std::unique_ptr<Slots> slots = Slots::admit(model, examples);
    Table halts(routine.withRole(Role::Halt), batch);
    int64_t iterations = 0;
    do {
      slots->step(1);
      slots->fetch(std::array{&halts});
      if (heartbeat)
        heartbeat();
    } while (++iterations < settings.count("cap") && !commonHalt(routine, halts));

    const Buffer *halt = commonHalt(routine, halts);
    const Column *broken = findNamed(halts.columns, nonFinite);
    const Results results = slots->read();
    for (int64_t row = 0; row < count; ++row) {
      results.readouts.load(row, frame);
      results.metrics.load(row, frame);
      const bool isFinite = !broken || broken->scalar(row) == 0;
      decide(first + row, {iterations, isFinite ? statusOf(routine, halt, frame) : nonFinite},
             frame);
    }
  }
}

} // namespace loop::runtime
