#include "runtime/exec/Executor.h"

#include <algorithm>
#include <ranges>

namespace loop::runtime {

/// The least memory traffic for which handing part of a kernel to another thread pays.
constexpr int64_t bytesPerPart = 16 << 10;

static auto allCommands(const Routine &routine) {
  return routine.phases.entries | std::views::join;
}

static int64_t workspaceBytes(const Plan &plan, const Routine &routine) {
  int64_t bytes = 0;
  for (const Command &command : allCommands(routine))
    if (command.kernel)
      bytes = std::max(bytes, plan.kernels[*command.kernel].workspace);
  return bytes;
}

Executor::Executor(std::shared_ptr<const Library> library, const Routine &routine)
    : library_(std::move(library)), routine_(routine),
      team_(routine.arenaBytes[Scope::Scratch], workspaceBytes(plan(), routine)),
      shared_(routine.arenaBytes[Scope::Shared]),
      sharedScratch_(routine.arenaBytes[Scope::SharedScratch]) {
  sharedFrame_.bind(Scope::Shared, shared_);
  sharedFrame_.bind(Scope::SharedScratch, sharedScratch_);
  size_t operands = 0, widest = 0;
  for (const Command &command : allCommands(routine)) {
    operands += command.buffers.size();
    widest = std::max(widest, command.buffers.size());
  }
  operands_.resize(operands);
  for (int worker = 0; worker < team_.size(); ++worker)
    arguments_.emplace_back(widest * sizeof(void *));
}

void Executor::resolve() {
  auto next = operands_.begin();
  for (size_t phase = 0; phase < calls_.entries.size(); ++phase) {
    calls_.entries[phase].clear();
    for (const Command &command : routine_.phases.entries[phase]) {
      Call call{nullptr, {next, command.buffers.size()}, 0, 1, &command};
      for (size_t index : command.buffers) {
        const Buffer &buffer = routine_.buffers[index];
        uintptr_t offset = buffer.offset;
        if (buffer.scope == Scope::Parameter)
          offset += reinterpret_cast<uintptr_t>(bindings_.parameters[buffer.parameter].get());
        *next++ = {buffer.scope, offset};
      }
      if (command.kernel && !bindings_.draws.contains(command.draw)) {
        const Kernel &kernel = plan().kernels[*command.kernel];
        call.kernel = library_->kernel(*command.kernel);
        call.tiles = kernel.tiles;
        call.maxParts = static_cast<int>(
            std::min<int64_t>({kernel.tiles, kernel.bytes / bytesPerPart, team_.size()}));
      }
      calls_.entries[phase].push_back(call);
    }
  }
}

void Executor::prepare(Bindings bindings) {
  bindings_ = std::move(bindings);
  resolve();
  for (auto [buffer, value] : bindings_.scalars(routine_))
    sharedFrame_.write(buffer, value);
  sharedFrame_.writeKey(routine_.find(Role::Builtin, "shared_key"), bindings_.sharedKey());
  runShared(Phase::Prepare, sharedFrame_);
}

void Executor::run(Phase phase, Frame frame, Worker &worker) {
  using Clock = std::chrono::steady_clock;
  frame.bind(Scope::Scratch, worker.scratch());
  auto **arguments = reinterpret_cast<void **>(arguments_[worker.index()].data());
  for (const Call &call : calls_[phase]) {
    void **end = arguments;
    for (const Operand &operand : call.operands)
      *end++ = reinterpret_cast<void *>(frame.bases[operand.scope] + operand.offset);

    if (!call.kernel) {
      writeWithoutKernel(*call.command, end[-1], frame.drawRow);
    } else if (seconds_.empty()) {
      worker.runKernel(call.kernel, arguments, call.tiles, call.maxParts);
    } else {
      auto start = Clock::now();
      worker.runKernel(call.kernel, arguments, call.tiles, call.maxParts);
      std::chrono::duration<double> elapsed = Clock::now() - start;
      seconds_[worker.index()][*call.command->kernel] += elapsed.count() / team_.leaders();
    }
    if (observer)
      observer(*call.command, {arguments, end});
  }
}

void Executor::runShared(Phase phase, const Frame &frame) {
  auto job = [&](Worker &worker) { run(phase, frame, worker); };
  if (std::ranges::any_of(calls_[phase], [](const Call &call) { return call.maxParts > 1; }))
    team_.run(1, job);
  else
    team_.runAlone(job);
}

void Executor::writeWithoutKernel(const Command &command, void *destination,
                                  int64_t drawRow) const {
  int64_t elements = routine_.buffers[command.buffers.back()].elements();
  if (command.kernel)
    std::copy_n(bindings_.drawn(command.draw, elements, drawRow), elements,
                static_cast<float *>(destination));
  else
    std::fill_n(static_cast<uint32_t *>(destination), elements, command.fillBits);
}

void Executor::startTiming() {
  seconds_.assign(team_.size(), std::vector<double>(plan().kernels.size()));
}

std::vector<double> Executor::kernelSeconds() const {
  std::vector<double> total(plan().kernels.size());
  for (const std::vector<double> &seconds : seconds_)
    std::ranges::transform(total, seconds, total.begin(), std::plus());
  return total;
}

} // namespace loop::runtime
