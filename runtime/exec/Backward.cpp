#include "runtime/exec/Backward.h"

#include "runtime/exec/Threads.h"

#include <set>
#include <utility>

namespace loop::runtime {

Backward::Backward(Executor &executor) : executor_(executor) {
  const Routine &routine = executor.routine();
  for (int worker = 0; worker < executor.team().size(); ++worker)
    workers_.push_back({Adjoints(routine),
                        Arena(routine.arenaBytes[Scope::SharedGradient], /*zeroed=*/worker == 0)});
  std::set<size_t> used;
  for (Phase phase : {Phase::AdmitBackward, Phase::StepBackward, Phase::ReadoutBackward})
    for (const Command &command : routine.phases[phase])
      used.insert(command.buffers.begin(), command.buffers.end());
  for (size_t index : used)
    if (routine.buffers[index].scope == Scope::SharedGradient)
      sums_.push_back(&routine.buffers[index]);
}

std::span<float> Backward::sumOf(int worker, const Buffer &buffer) const {
  return workers_[worker].sharedGradient.floats().subspan(buffer.offset / sizeof(float),
                                                          buffer.elements());
}

void Backward::clearSums(int worker) {
  if (worker == 0)
    return workers_[0].sharedGradient.clear();
  for (const Buffer *buffer : sums_)
    std::ranges::fill(sumOf(worker, *buffer), 0);
}

void Backward::run(int64_t rows, const TapedSlot &tapedSlot, ExampleGradients &gradients) {
  Team &team = executor_.team();
  for (PerWorker &worker : workers_)
    worker.stale = true;
  team.forEachRow(rows, [&](int64_t row, Worker &worker) {
    Slot &slot = tapedSlot(row, worker);
    auto &[adjoints, sharedGradient, stale] = workers_[worker.index()];
    if (std::exchange(stale, false))
      clearSums(worker.index());
    Frame frame;
    frame.bind(Scope::SlotGradient, adjoints.slot);
    adjoints.slot.clear();
    gradients.loss.load(row, frame);
    gradients.readouts.load(row, frame);
    slot.backward(worker, adjoints, sharedGradient);
    gradients.inputs.store(row, frame);
  });
  sumSharedGradients(team.leaders());
  executor_.runShared(Phase::PrepareBackward, summedFrame());
}

void Backward::sumSharedGradients(int workers) {
  constexpr int64_t grain = 1 << 14;
  for (const Buffer *buffer : sums_) {
    std::span<float> total = sumOf(0, *buffer);
    parallelFor(std::ssize(total), grain, [&](int64_t begin, int64_t end) {
      for (int worker = 1; worker < workers; ++worker) {
        std::span<const float> part = sumOf(worker, *buffer);
#pragma omp simd
        for (int64_t index = begin; index < end; ++index)
          total[index] += part[index];
      }
    });
  }
}

Frame Backward::summedFrame() const {
  Frame frame = executor_.sharedFrame();
  frame.bind(Scope::SharedGradient, workers_[0].sharedGradient);
  return frame;
}

float *Backward::parameterGradient(const std::string &name) const {
  const Buffer *buffer = executor_.routine().find(Role::ParameterGradient, name);
  return buffer ? summedFrame().address<float>(*buffer) : nullptr;
}

} // namespace loop::runtime
