#include "runtime/support/Error.h"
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

} // namespace loop::runtime
