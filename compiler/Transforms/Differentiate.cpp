// Before:                               After:
//   loop.phase step {                     loop.phase step { ...; store %y, %tape }
//     %y = matmul(load %z, load %w)       loop.phase step_backward {
//     store tanh(%y), next %z               %g = load(next %dz) * (1 - tanh(load %tape)^2)
//   }                                       store matmul(%g, transpose(load %w)), %dz
//                                           store add matmul(transpose(load %z), %g), %dw
//                                         }
//
// A backward phase starts as a whole copy of its forward one that reads costly values from the
// tape. Canonicalisation then drops the copies, and the tape entries, that no derivative uses.
#include "compiler/Transforms/Activity.h"
#include "compiler/Transforms/Derivatives.h"
#include "compiler/Transforms/Passes.h"
#include "compiler/Transforms/Taping.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace loop {
#define GEN_PASS_DEF_DIFFERENTIATE
#include "compiler/Transforms/Passes.h.inc"

namespace {

Phase backwardOf(Phase phase) {
  return static_cast<Phase>(llvm::to_underlying(phase) +
                            llvm::to_underlying(Phase::PrepareBackward));
}

Role gradientRole(Role role) {
  switch (role) {
  case Role::Parameter:
    return Role::ParameterGradient;
  case Role::Input:
    return Role::InputGradient;
  case Role::Readout:
    return Role::ReadoutGradient;
  case Role::Loss:
    return Role::LossGradient;
  default:
    return Role::Temporary;
  }
}

Scope gradientScope(Scope scope) {
  return scope == Scope::State  ? Scope::StateGradient
         : scope == Scope::Slot ? Scope::SlotGradient
                                : Scope::SharedGradient;
}

class Differentiator {
public:
  Differentiator(RoutineOp routine, bool tapeOperands)
      : routine(routine), tapeOperands(tapeOperands),
        builder(routine.getLoc(), routine.getContext()), active(findActiveValues(routine)) {
    for (BufferOp buffer : llvm::to_vector(routine.getOps<BufferOp>()))
      if (active.contains(buffer))
        gradientBuffers.insert(
            {buffer, routine.addBuffer(buffer.getLoc(), gradientRole(buffer.getRole()),
                                       gradientScope(buffer.getScope()), buffer.getType(),
                                       buffer.getName())});
  }

  void addBackwardPhase(PhaseOp forward) {
    auto ops = llvm::to_vector(llvm::make_pointer_range(*forward.getBody()));
    builder.setInsertionPointToEnd(routine.phase(backwardOf(forward.getPhase())));
    IRMapping replayed;
    worthSaving = findWorthSaving(*forward.getBody(), tapeOperands);
    for (Operation *op : ops)
      if (!isa<StoreOp>(op))
        replay(op, forward.getPhase(), replayed);

    gradients.clear();
    for (Operation *op : llvm::reverse(ops)) {
      builder.setLoc(op->getLoc());
      transpose(op, replayed);
    }
    storeGradients(forward.getPhase());

    for (auto [recomputed, loaded] : std::exchange(saved, {}))
      recomputed.replaceAllUsesWith(loaded);
  }

private:
  void replay(Operation *op, Phase phase, IRMapping &replayed) {
    builder.setLoc(op->getLoc());
    Operation *copy = builder.clone(*op, replayed);
    for (auto [result, again] : llvm::zip_equal(op->getResults(), copy->getResults()))
      if (worthSaving.contains(result))
        saved.emplace_back(again, LoadOp::create(builder, save(result, lastingScope(phase))));
  }

  /// A buffer from which later phases can read `value`.
  Value save(Value value, Scope scope) {
    for (Operation *user : value.getUsers())
      if (auto store = dyn_cast<StoreOp>(user);
          store && scopeOf(store.getBuffer()) == scope &&
          declarationOf(store.getBuffer()).getRole() == Role::Temporary)
        return store.getBuffer();
    Value buffer = routine.addBuffer(value.getLoc(), Role::Temporary, scope, value.getType());
    auto forward = OpBuilder::atBlockEnd(value.getParentBlock());
    StoreOp::create(forward, value.getLoc(), value, buffer);
    return buffer;
  }

  /// Passes the gradient of what `op` makes on to what it uses.
  void transpose(Operation *op, const IRMapping &replayed) {
    if (auto store = dyn_cast<StoreOp>(op)) {
      Value buffer = gradientBuffers.lookup(declarationOf(store.getBuffer()));
      if (!buffer || !active.contains(store.getValue()))
        return;
      bool isNext = scopeOf(store.getBuffer()) == Scope::NextState;
      addGradient(store.getValue(),
                  LoadOp::create(builder, isNext ? routine.nextOf(buffer) : buffer));
      return;
    }
    if (isa<row::AttentionBackwardOp>(op)) {
      if (llvm::any_of(op->getResults(), [&](Value result) { return gradients.contains(result); }))
        routine->setAttr(underivableAttrName, op->getLoc());
      return;
    }
    Value gradient = gradients.lookup(op->getResult(0));
    if (!gradient)
      return;
    if (auto load = dyn_cast<LoadOp>(op))
      return addGradient(load.getBuffer(), gradient);
    for (OpOperand &operand : replayed.lookup(op)->getOpOperands()) {
      Value original = op->getOperand(operand.getOperandNumber());
      if (carriesGradient(operand) && active.contains(original))
        addGradient(original, pullBack(builder, operand, gradient));
    }
  }

  void addGradient(Value of, Value gradient) {
    // Each use of a shared value adds to the batch's sum by itself, so that no example needs memory
    // of a weight's size.
    auto load = of.getDefiningOp<LoadOp>();
    if (load && isShared(load.getBuffer()) && !cast<PhaseOp>(load->getParentOp()).isShared()) {
      StoreOp::create(builder, gradient, gradientBuffers.lookup(load.getBuffer()),
                      /*accumulate=*/true);
      return;
    }
    Value &sum = gradients[of];
    sum = sum ? row::Expr(builder, sum) + row::Expr(builder, gradient) : gradient;
  }

  /// A state's gradient is handed to the iteration before, so it is set, and set even if zero.
  /// Any other gathers from every phase, iteration and example that reads its buffer.
  void storeGradients(Phase phase) {
    for (auto [buffer, gradientBuffer] : gradientBuffers) {
      bool isState = scopeOf(buffer) == Scope::State;
      Value gradient = gradients.lookup(buffer);
      builder.setLoc(gradient ? gradient.getLoc() : buffer.getLoc());
      if (!gradient && isState && phase >= Phase::Step)
        gradient = row::Expr::constant(builder, 0).broadcast(row::shapeOf(buffer));
      if (gradient)
        StoreOp::create(builder, gradient, gradientBuffer, /*accumulate=*/!isState);
    }
  }

  RoutineOp routine;
  bool tapeOperands;
  ImplicitLocOpBuilder builder;
  DenseSet<Value> active;
  llvm::MapVector<Value, Value> gradientBuffers;
  DenseSet<Value> worthSaving; ///< In the current phase.
  /// Of the current phase's values and of the buffers that it loads.
  DenseMap<Value, Value> gradients;
  /// Replayed values, each with the load that will stand in for it.
  SmallVector<std::pair<Value, Value>> saved;
};

struct Differentiate : impl::DifferentiateBase<Differentiate> {
  using DifferentiateBase::DifferentiateBase;
  void runOnOperation() override {
    RoutineOp routine = getOperation();
    if (routine.getDifferentiable()) {
      Differentiator differentiator(routine, tapeOperands);
      for (PhaseOp phase : llvm::to_vector(routine.getOps<PhaseOp>()))
        differentiator.addBackwardPhase(phase);
      routine.setDifferentiable(false);
    }
    routine.walk([](Operation *op) {
      if (!isa<row::SurrogateOp, row::WithGradientOp>(op))
        return;
      op->replaceAllUsesWith(op->getOperands().take_front());
      op->erase();
    });
  }
};

} // namespace
} // namespace loop
