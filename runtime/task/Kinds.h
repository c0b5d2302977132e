// The kinds of task. Each opens its own data as `openTask` does, and gives null for any other.
#pragma once

#include "runtime/task/Task.h"

namespace loop::runtime {

/// It takes any file that no other kind does.
std::unique_ptr<Task> openSudoku(const Plan &plan, const TaskRequest &request);

} // namespace loop::runtime
