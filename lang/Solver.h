// Elaborates a solver in one mode: for solving, or for training.
#pragma once

#include "lang/Sizes.h"
#include "lang/Training.h"

namespace loop::lang {

class Elaboration {
public:
  /// Reports each line that has an error. The results are complete only if there was none.
  Elaboration(const Layout &layout, Loader &loader, const SizeList &overrides, bool forTraining);

  Evaluator evaluator;
  Training training;
  BoundSizes sizes;
  std::vector<Output> solveSettings;
  Routine routine;
  std::map<std::string, std::string> anatomy;

  /// The routine, and a record of each of the solver's own tensors that varies and is no result.
  Routine trace();

private:
  template <typename Action>
  void atLine(const Line &line, Action action);
  void runOrReport(const Line &line);
  void run(const Stmt &stmt, Context section, Scope &scope, Scope &home);
  void declareGeometry(const Stmt &stmt, Scope &scope);
  void declareInput(const Stmt &stmt, Scope &scope, Scope &home);
  void addHalt(const Stmt &stmt, Scope &scope);
  void addResult(const Stmt &stmt, Scope &scope, Scope &home);
  void describeStep(const Stmt &stmt, Scope &scope);
  void addRestarts(const Stmt &stmt, Scope &scope);
  Tensor anyNonFinite();

  const Layout &layout;
  Graph &graph;
  std::vector<std::pair<std::string, Tensor>> halts;
  std::vector<Output> results, outputs;
  std::vector<StateSlot *> watchedStates;
  const Stmt *geometry = nullptr, *loss = nullptr, *restarts = nullptr;
};

} // namespace loop::lang
