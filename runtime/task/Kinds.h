// The kinds of task. Each opens its own data as `openTask` does, and gives null for any other.
#pragma once

#include "runtime/task/Task.h"

namespace loop::runtime {

/// How many of so many examples the request uses.
inline int64_t countUsed(const TaskRequest &request, int64_t examples) {
  return std::min(examples, request.limit.value_or(examples));
}

std::unique_ptr<Task> openArc(const Plan &plan, const TaskRequest &request);
std::unique_ptr<Task> openArrays(const Plan &plan, const TaskRequest &request);
std::unique_ptr<Task> openMazes(const Plan &plan, const TaskRequest &request);
std::unique_ptr<Task> openProsqa(const Plan &plan, const TaskRequest &request);

/// It takes any file that no other kind does.
std::unique_ptr<Task> openSudoku(const Plan &plan, const TaskRequest &request);

} // namespace loop::runtime
