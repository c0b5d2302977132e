// A model with its weights, beside the data that it is to solve.
#pragma once

#include "runtime/cli/Common.h"
#include "runtime/task/Task.h"

namespace loop::cli {

/// Loads weights under the assignments, and refuses a task whose puzzle ids they do not know. Notes
/// go to standard error if it is `verbose`. The task's first `scored` examples will be scored.
void applyWeights(const std::string &path, runtime::Model &model,
                  const runtime::Assignments &assignments, const runtime::Task &task,
                  int64_t scored, bool verbose);

struct Inference {
  runtime::Assignments assignments;
  runtime::Model model;
  std::unique_ptr<runtime::Task> task;

  Inference(const SolveFlags &flags, runtime::Purpose purpose, bool verbose = true);
};

} // namespace loop::cli
