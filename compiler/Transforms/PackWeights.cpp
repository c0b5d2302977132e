// Before:                                   After:
//   prepare { store %w, %shared }             prepare { store panels(transpose(%w)), %packed }
//   step { matmul(%x, transpose(%shared)) }   step { matmul(%x, %packed) }
#include "compiler/Dialect/Row/Access.h"
#include "compiler/Dialect/Row/Expr.h"
#include "compiler/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace loop {
#define GEN_PASS_DEF_PACKWEIGHTS
#include "compiler/Transforms/Passes.h.inc"

namespace {

bool isSharedMatrix(Value value) {
  auto load = row::rootOf(value).getDefiningOp<LoadOp>();
  return load && row::shapeOf(value).size() == 2 && isShared(load.getBuffer());
}

/// The same views of the same shared value, built in `prepare`. They start from what was stored
/// there, so a buffer that only matmuls read is left with no reader.
Value rebuild(OpBuilder &prepare, Value value) {
  Operation *op = value.getDefiningOp();
  IRMapping operands;
  if (auto load = dyn_cast<LoadOp>(op)) {
    if (StoreOp store = writerOf(load.getBuffer()))
      return store.getValue();
  } else {
    operands.map(op->getOperand(0), rebuild(prepare, op->getOperand(0)));
  }
  return prepare.clone(*op, operands)->getResult(0);
}

Value withContiguousRows(OpBuilder &builder, Value matrix) {
  std::optional<row::Access> access = row::Access::of(matrix);
  if (access && access->hasContiguousRows())
    return matrix;
  return row::CopyOp::create(builder, matrix.getLoc(), matrix.getType(), matrix);
}

struct PackWeights : impl::PackWeightsBase<PackWeights> {
  using PackWeightsBase::PackWeightsBase;

  void runOnOperation() override {
    for (PhaseOp phase : getOperation().getOps<PhaseOp>()) {
      DenseMap<Value, Value> packed;
      for (auto matmul : phase.getOps<row::MatmulOp>()) {
        Value matrix = matmul.getRhs();
        OpBuilder builder(matmul);
        Value &replacement = packed[matrix];
        if (!replacement && !phase.isShared() && isSharedMatrix(matrix))
          replacement = LoadOp::create(builder, matmul.getLoc(), pack(matrix));
        if (!replacement)
          replacement = withContiguousRows(builder, matrix);
        matmul.getRhsMutable().set(replacement);
      }
    }
  }

  /// The widest panel that divides the columns, unless it is too narrow to fill the registers.
  int64_t panelWidth(int64_t columns) const {
    for (int64_t count = vectors; 2 * count >= vectors && count > 1; --count)
      if (columns % (count * lanes) == 0)
        return count * lanes;
    return columns;
  }

  Value pack(Value matrix) {
    RoutineOp routine = getOperation();
    auto prepare = ImplicitLocOpBuilder::atBlockEnd(matrix.getLoc(), routine.phase(Phase::Prepare));
    int64_t depth = row::shapeOf(matrix)[0], columns = row::widthOf(matrix);
    int64_t width = panelWidth(columns);
    Value panels = row::Expr(prepare, rebuild(prepare, matrix))
                       .reshape({depth, columns / width, width})
                       .transpose({1, 0, 2});
    Value buffer =
        routine.addBuffer(matrix.getLoc(), Role::Temporary, Scope::Shared, panels.getType());
    StoreOp::create(prepare, panels, buffer);
    return buffer;
  }
};

} // namespace
} // namespace loop
