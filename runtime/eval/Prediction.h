// A solver's answers to a task's examples.
#pragma once

#include "runtime/solve/Solve.h"
#include "runtime/task/Task.h"

namespace loop::runtime {

struct Prediction {
  int64_t index = 0; ///< Of the example in its task.
  std::string answer;
  int64_t iterations = 0;
  std::string status;
  double confidence = 0;
  /// Where the task can tell: whether the answer is the known one, whether that of any restart was,
  /// and whether it keeps the rules.
  std::optional<bool> exact, passed, valid;

  /// One line, with its newline.
  std::string toJson() const;
  static Prediction fromJson(std::string_view line);
};

struct PredictOptions {
  int64_t batch = 1;
  bool wholeBatch = false; ///< Whether the examples of a batch halt together.
  bool scored = false;     ///< Whether the task has solutions.
  /// Whether to stop at the first example that is not finite, with an error that says why it is
  /// not.
  bool check = false;
};

/// Solves the examples at `indices`, and gives `take` their predictions one at a time, in any
/// order.
void predict(const Model &model, const Task &task, std::span<const int64_t> indices,
             const PredictOptions &options, const std::function<void(const Prediction &)> &take,
             const Heartbeat &heartbeat = {});

} // namespace loop::runtime
