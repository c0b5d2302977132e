#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"
#include "runtime/task/ArcBuilt.h"
#include "runtime/task/Kinds.h"

namespace loop::runtime {

std::unique_ptr<Task> openTask(const Plan &plan, const TaskRequest &request) {
  if (request.withheld > 0) {
    std::unique_ptr<Task> task = openBuilt(plan, request) ? nullptr : openArc(plan, request);
    if (!task)
      fail("only ARC's JSON files have pairs to withhold; validate on other data than {}",
           request.path.string());
    return task;
  }
  if (auto task = openBuilt(plan, request))
    return withVotingIfArc(std::move(task), request.purpose);
  if (auto task = openArrays(plan, request))
    return task;
  if (auto task = openArc(plan, request))
    return task;
  if (auto task = openProsqa(plan, request))
    return task;
  if (auto task = openMazes(plan, request))
    return task;
  return openSudoku(plan, request);
}

std::string fingerprintStart(const Plan &plan, const Task &task) {
  Examples first(plan.solve, 1);
  task.write(0, first.inputs, 0);
  uint64_t hash = 0;
  for (const Column &column : first.inputs.columns)
    if (!findNamed(plan.inputs, column.name)->onlyScored)
      hash = hashBytes({column.row<char>(0), static_cast<size_t>(column.bytes())}, hash);
  return fmt::format("{:016x}", hash);
}

} // namespace loop::runtime
