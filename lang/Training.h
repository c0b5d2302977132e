// The settings and optimiser lines of a `train` block.
#pragma once

#include "lang/Evaluator.h"

namespace loop::lang {

/// Checks a setting that counts something, and so is fixed for a whole run.
Tensor countSetting(Graph &graph, const Operand &operand, const std::string &name, int least = 1);

class Training {
public:
  explicit Training(Evaluator &evaluator) : evaluator(evaluator) {}

  std::vector<Output> settings;
  Names optimizers;

  void addSetting(const Stmt &stmt, Scope &scope);
  void addOptimizer(const Stmt &stmt, Scope &scope);
  /// Supplies the default settings, and gives each remaining parameter its optimiser. A flow has
  /// a default segment length of its own.
  void finish(Span block, const std::optional<Tensor> &segmentLength);

private:
  void set(const std::string &name, const Tensor &value);
  Tensor rateSetting(const Operand &operand, const std::string &name);
  void take(const Operand &selection, int optimizer);

  Evaluator &evaluator;
  std::map<std::string, Span> given;
  std::optional<int> takesTheRest;
};

} // namespace loop::lang
