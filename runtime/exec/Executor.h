// Runs the phases of one routine.
#pragma once

#include "runtime/exec/Team.h"
#include "runtime/plan/Library.h"

namespace loop::runtime {

/// What all examples share. An executor keeps its copy, and so the memory it points to, alive.
struct Bindings {
  std::vector<std::shared_ptr<void>> parameters;
  std::map<std::string, double> options;
  /// Numbers that replace a draw: one set for all examples, or a set for each.
  std::map<std::string, std::shared_ptr<const std::vector<float>>> draws;
  uint64_t seed = 0;
  int64_t step = 0;
  int64_t steps = 0;
};

class Executor {
public:
  /// `routine` belongs to `library`.
  Executor(std::shared_ptr<const Library> library, const Routine &routine);

  const Plan &plan() const { return library_->plan(); }
  const Routine &routine() const { return routine_; }
  uint64_t seed() const { return bindings_.seed; }
  Team &team() { return team_; }
  /// A frame that holds the shared scopes.
  const Frame &sharedFrame() const { return sharedFrame_; }

  /// Resolves every command, then runs the prepare phase. It comes before any other phase.
  void prepare(Bindings bindings);

  /// Runs a phase for one example, from inside a job of the team.
  void run(Phase phase, Frame frame, Worker &worker);

  /// Runs a phase that serves all examples, with the whole team.
  void runShared(Phase phase, const Frame &frame);

  void startTiming();
  /// Each kernel's part of the elapsed time since `startTiming`, in the plan's order.
  std::vector<double> kernelSeconds() const;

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
  void writeWithoutKernel(const Command &command, void *destination, int64_t example) const;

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
