// Before:                            After:
//   prepare { store %w, %shared }      prepare { store narrow(%w), %half }
//   step {                             step {
//     %y = matmul(%u, load %shared)      %y = matmul(widen(narrow(%u)), widen(load %half))
//     store %y, %tape                    store %y, %half_tape
//     ... %u + %y ...                    ... %u + widen(%y) ...
//   }                                  }
//
// `widen` is a view, so a kernel that reads through one reads bf16 from memory.
#include "compiler/Dialect/Row/Expr.h"
#include "compiler/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace loop {
#define GEN_PASS_DEF_NARROWCONTRACTIONS
#include "compiler/Transforms/Passes.h.inc"

namespace {

using row::Expr;

ImplicitLocOpBuilder builderAfter(Value value) {
  ImplicitLocOpBuilder builder(value.getLoc(), value.getContext());
  builder.setInsertionPointAfterValue(value);
  return builder;
}

bool isAddedToGradient(Value result) {
  auto store = result.hasOneUse() ? dyn_cast<StoreOp>(*result.user_begin()) : StoreOp();
  return store && store.getAccumulate();
}

class Narrower {
public:
  explicit Narrower(RoutineOp routine) : routine(routine) {}

  void narrowResults(Operation *op) {
    auto attention = dyn_cast<row::AttentionOp>(op);
    for (Value result : op->getResults()) {
      if ((attention && result == attention.getLogSum()) ||
          (isa<row::MatmulOp>(op) && isAddedToGradient(result)))
        continue;
      ImplicitLocOpBuilder builder = builderAfter(result);
      result.setType(row::typeOf(result).clone(builder.getBF16Type()));
      Value wide = Expr(builder, result).widen();
      result.replaceAllUsesExcept(wide, wide.getDefiningOp());
    }
  }

  /// A buffer that holds such a result loses nothing by being bf16 too.
  void narrowIfExact(LoadOp load) {
    StoreOp writer = temporaryWriter(load);
    if (writer && writer.getValue().getDefiningOp<row::WidenOp>())
      load.replaceAllUsesWith(rounded(load));
  }

  void narrowOperands(Operation *op) {
    auto backward = dyn_cast<row::AttentionBackwardOp>(op);
    for (OpOperand &operand : op->getOpOperands())
      if (!row::isMaskOrNoise(operand) && (!backward || &operand != &backward.getLogSumMutable()))
        operand.set(rounded(operand.get()));
  }

private:
  /// The store behind a load of a value from an earlier phase, if there is just one.
  static StoreOp temporaryWriter(LoadOp load) {
    bool isValue =
        llvm::is_contained({Scope::Shared, Scope::Slot, Scope::Tape}, scopeOf(load.getBuffer()));
    return isValue ? writerOf(load.getBuffer()) : StoreOp();
  }

  /// The same views of a bf16 copy of the root.
  Value rounded(Value value) {
    if (row::isNarrow(row::rootOf(value)))
      return value;
    ImplicitLocOpBuilder builder = builderAfter(value);
    Operation *op = value.getDefiningOp();
    if (row::isView(op)) {
      IRMapping input;
      input.map(op->getOperand(0), rounded(op->getOperand(0)));
      return builder.clone(*op, input)->getResult(0);
    }
    auto load = dyn_cast<LoadOp>(op);
    if (load && (temporaryWriter(load) || isShared(load.getBuffer())))
      return Expr(builder, LoadOp::create(builder, halfBuffer(load))).widen();
    return Expr(builder, value).narrow().widen();
  }

  /// A bf16 twin of a buffer, written along with it, or in `prepare` if the runtime writes it.
  Value halfBuffer(LoadOp load) {
    Value &half = halves[load.getBuffer()];
    if (half)
      return half;
    StoreOp writer = temporaryWriter(load);
    auto builder = ImplicitLocOpBuilder::atBlockEnd(
        load.getLoc(), writer ? writer->getBlock() : routine.phase(Phase::Prepare));
    Value source = writer ? writer.getValue() : LoadOp::create(builder, load.getBuffer());
    auto widen = source.getDefiningOp<row::WidenOp>();
    Value narrow = widen ? widen.getInput() : Value(Expr(builder, source).narrow());
    half = routine.addBuffer(load.getLoc(), Role::Temporary,
                             writer ? scopeOf(load.getBuffer()) : Scope::Shared, narrow.getType());
    StoreOp::create(builder, narrow, half);
    return half;
  }

  RoutineOp routine;
  DenseMap<Value, Value> halves;
};

struct NarrowContractions : impl::NarrowContractionsBase<NarrowContractions> {
  void runOnOperation() override {
    SmallVector<Operation *> contractions;
    SmallVector<LoadOp> loads;
    for (PhaseOp phase : getOperation().getOps<PhaseOp>())
      for (Operation &op : *phase.getBody())
        if (auto load = dyn_cast<LoadOp>(op))
          loads.push_back(load);
        else if (row::isContraction(&op) && !phase.isShared())
          contractions.push_back(&op);

    Narrower narrower(getOperation());
    for (Operation *op : contractions)
      narrower.narrowResults(op);
    for (LoadOp load : loads)
      narrower.narrowIfExact(load);
    for (Operation *op : contractions)
      narrower.narrowOperands(op);
  }
};

} // namespace
} // namespace loop
