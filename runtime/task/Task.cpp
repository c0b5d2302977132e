#include "runtime/task/Kinds.h"

namespace loop::runtime {

std::unique_ptr<Task> openTask(const Plan &plan, const TaskRequest &request) {
  return openSudoku(plan, request);
}

} // namespace loop::runtime
