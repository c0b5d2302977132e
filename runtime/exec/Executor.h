// Runs the phases of one routine on the CPU.
#pragma once

#include "runtime/exec/Bindings.h"
#include "runtime/exec/KernelTimer.h"
#include "runtime/exec/Team.h"
#include "runtime/plan/Library.h"

namespace loop::runtime {

class Executor final : public KernelTimer {
public:
  /// `routine` belongs to `library`.
  Executor(std::shared_ptr<const Library> library, const Routine &routine);

  const Plan &plan() const { return library_->plan(); }
  const Routine &routine() const { return routine_; }
  const Bindings &bindings() const { return bindings_; }
  Team &team() { return team_; }
  /// A frame that holds the shared scopes.
  const Frame &sharedFrame() const { return sharedFrame_; }

  /// Sees each command once it has run, with its buffers' addresses. Any thread may call it.
  std::function<void(const Command &, std::span<void *const>)> observer;

  /// Resolves every command, then runs the prepare phase. It comes before any other phase.
  void prepare(Bindings bindings);

  /// Runs a phase for one example, from inside a job of the team.
  void run(Phase phase, Frame frame, Worker &worker);

  /// Runs a phase that serves all examples, with the whole team.
  void runShared(Phase phase, const Frame &frame);

  const std::vector<Kernel> &kernels() const override { return plan().kernels; }
  void startTiming() override;
  std::vector<double> kernelSeconds() const override;

private:
  /// A parameter's scope has a base of zero, and its address for an offset.
  struct Operand {
    Scope scope;
    uintptr_t offset;
  };

  struct Call {
    LoopCpuKernel kernel; ///< Null for a fill or a supplied draw.
    std::span<const Operand> operands;
    int64_t tiles;
    int maxParts;
    const Command *command;
  };

  void resolve();
  void writeWithoutKernel(const Command &command, void *destination, int64_t drawRow) const;

  std::shared_ptr<const Library> library_;
  const Routine &routine_;
  Team team_;
  Arena shared_, sharedScratch_;
  Frame sharedFrame_;
  Bindings bindings_;
  std::vector<Operand> operands_;
  PerPhase<std::vector<Call>> calls_;
  std::vector<Arena> arguments_;             ///< For each worker, the pointers that a call takes.
  std::vector<std::vector<double>> seconds_; ///< By worker and kernel; empty unless timing.
};

} // namespace loop::runtime
