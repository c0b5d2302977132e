#include "compiler/Transforms/Activity.h"

#include "compiler/Transforms/Derivatives.h"

#include "llvm/ADT/SetOperations.h"

using namespace mlir;

namespace loop {

using Edges = DenseMap<Value, SmallVector<Value, 2>>;

static DenseSet<Value> reachable(RoutineOp routine, ArrayRef<Role> starts, const Edges &edges) {
  SmallVector<Value> pending;
  for (BufferOp buffer : routine.getOps<BufferOp>())
    if (llvm::is_contained(starts, buffer.getRole()))
      pending.push_back(buffer);
  DenseSet<Value> seen;
  while (!pending.empty())
    if (Value value = pending.pop_back_val(); seen.insert(value).second)
      pending.append(edges.lookup(value));
  return seen;
}

DenseSet<Value> findActiveValues(RoutineOp routine) {
  Edges forward, backward;
  auto connect = [&](Value from, Value to) {
    forward[from].push_back(to);
    backward[to].push_back(from);
  };
  routine.walk([&](Operation *op) {
    if (auto load = dyn_cast<LoadOp>(op))
      connect(load.getBuffer(), load);
    else if (auto store = dyn_cast<StoreOp>(op))
      connect(store.getValue(), declarationOf(store.getBuffer()));
    for (OpOperand &operand : op->getOpOperands())
      if (carriesGradient(operand))
        for (Value result :
             isa<row::AttentionOp>(op) ? op->getResults().take_front() : op->getResults())
          connect(operand.get(), result);
  });

  DenseSet<Value> active = reachable(routine, {Role::Parameter, Role::Input}, forward);
  llvm::set_intersect(active, reachable(routine, {Role::Loss, Role::Readout}, backward));
  return active;
}

} // namespace loop
