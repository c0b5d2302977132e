// Before:                        After:
//   %x = row.watch 0 %z            %y = tanh(%z)
//   %y = tanh(%x)                  %u = %g * (1 - %y * %y)
//   %u = row.vjp %g of %y at %x
#include "compiler/Transforms/Derivatives.h"
#include "compiler/Transforms/Passes.h"

#include "mlir/Analysis/TopologicalSortUtils.h"

using namespace mlir;

namespace loop {
#define GEN_PASS_DEF_EXPANDVJP
#include "compiler/Transforms/Passes.h.inc"

namespace {

/// The operands through which a gradient passes from `output` back to `point`, first to last.
SmallVector<OpOperand *> operandsBetween(Value point, Value output) {
  llvm::SetVector<Operation *> sources;
  auto add = [&](Value value) {
    if (value != point && value.getDefiningOp())
      sources.insert(value.getDefiningOp());
  };
  add(output);
  for (size_t done = 0; done < sources.size(); ++done)
    for (OpOperand &operand : sources[done]->getOpOperands())
      if (carriesGradient(operand))
        add(operand.get());

  DenseSet<Value> reached = {point};
  SmallVector<OpOperand *> operands;
  for (Operation *op : topologicalSort(sources))
    for (OpOperand &operand : op->getOpOperands())
      if (carriesGradient(operand) && reached.contains(operand.get())) {
        reached.insert(op->result_begin(), op->result_end());
        operands.push_back(&operand);
      }
  return operands;
}

Value expand(row::VjpOp op, ArrayRef<OpOperand *> operands) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  DenseMap<Value, Value> gradients = {{op.getOutput(), op.getGradient()}};
  for (OpOperand *operand : llvm::reverse(operands)) {
    Operation *owner = operand->getOwner();
    if (isa<row::AttentionBackwardOp>(owner)) {
      op->getParentOfType<RoutineOp>()->setAttr(underivableAttrName, owner->getLoc());
      break;
    }
    // If attention's gradient is differentiated, the `vjp` is what to point at.
    builder.setLoc(isa<row::AttentionOp>(owner) ? op.getLoc() : owner->getLoc());
    row::Expr part = pullBack(builder, *operand, gradients.at(owner->getResult(0)));
    Value &sum = gradients[operand->get()];
    sum = sum ? part.lift(sum) + part : part;
  }
  Value result = gradients.lookup(op.getPoint());
  return result ? result : row::Expr::constant(builder, 0).broadcast(row::shapeOf(op));
}

struct ExpandVjp : impl::ExpandVjpBase<ExpandVjp> {
  void runOnOperation() override {
    // A solver for an implicit gradient calls one pullback many times.
    DenseMap<std::pair<Value, Value>, SmallVector<OpOperand *>> paths;
    getOperation().walk([&](row::VjpOp op) {
      auto [path, isNew] = paths.try_emplace({op.getPoint(), op.getOutput()});
      if (isNew)
        path->second = operandsBetween(op.getPoint(), op.getOutput());
      op.replaceAllUsesWith(expand(op, path->second));
      op.erase();
    });
    getOperation().walk([](row::WatchOp op) {
      op.replaceAllUsesWith(op.getInput());
      op.erase();
    });
  }
};

} // namespace
} // namespace loop
