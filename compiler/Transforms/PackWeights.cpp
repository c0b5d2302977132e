// Before:                                   After:
//   prepare { store %w, %shared }             prepare { store panels(transpose(%w)), %packed }
//   step { matmul(%x, transpose(%shared)) }   step { matmul(%x, %packed) }
#include "compiler/Dialect/Row/Access.h"
#include "compiler/Dialect/Row/Expr.h"
#include "compiler/Transforms/Passes.h"
#include "compiler/Transforms/Quantize.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace loop {
#define GEN_PASS_DEF_PACKWEIGHTS
#include "compiler/Transforms/Passes.h.inc"

namespace {

/// Beyond this many products of bytes, their sum could overflow.
constexpr int64_t deepestSum = 1 << 16;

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
      DenseMap<Value, PackedRows> narrowed;
      for (auto matmul : llvm::make_early_inc_range(phase.getOps<row::MatmulOp>())) {
        Value matrix = matmul.getRhs();
        ImplicitLocOpBuilder builder(matmul.getLoc(), matmul);
        bool isWeight = !phase.isShared() && isSharedMatrix(matrix);
        if (isWeight && shouldNarrow(phase, matrix)) {
          auto [entry, isNew] = narrowed.try_emplace(matrix);
          if (isNew)
            entry->second = narrowWeights(builder, matrix);
          multiplyNarrowly(builder, matmul, entry->second);
          continue;
        }
        Value &replacement = packed[matrix];
        if (!replacement)
          replacement = isWeight ? handOver(builder, inPanels(prepared(matrix)))
                                 : withContiguousRows(builder, matrix);
        matmul.getRhsMutable().set(replacement);
      }
    }
  }

  bool shouldNarrow(PhaseOp phase, Value matrix) {
    return perWord > 1 && getOperation().getSymName() == "solve" &&
           phase.getPhase() == Phase::Step && row::widthOf(matrix) % lanes == 0 &&
           row::shapeOf(matrix)[0] % (4 * perWord) == 0 && row::shapeOf(matrix)[0] <= deepestSum;
  }

  PackedRows narrowWeights(ImplicitLocOpBuilder &builder, Value matrix) {
    row::Expr columns = prepared(matrix).transpose({1, 0});
    auto [words, scale, excess] = packWeights(columns, perWord);
    Value panels = handOver(builder, inPanels(columns.lift(words).transpose({1, 0})));
    if (!scale)
      return {panels, {}, {}};
    return {panels, handOver(builder, scale), handOver(builder, excess)};
  }

  void multiplyNarrowly(ImplicitLocOpBuilder &builder, row::MatmulOp matmul,
                        const PackedRows &weights) const {
    PackedRows inputs = packInputs({builder, matmul.getLhs()}, perWord);
    SmallVector<Value> scaling;
    if (inputs.scale)
      scaling = {inputs.scale, weights.scale, weights.excess};
    matmul.replaceAllUsesWith(
        row::PackedMatmulOp::create(builder, matmul.getType(), inputs.words, weights.words, scaling)
            .getResult());
    matmul.erase();
  }

  /// The widest panel that divides the columns, unless it is too narrow to fill the registers.
  int64_t panelWidth(int64_t columns) const {
    for (int64_t count = vectors; 2 * count >= vectors && count > 1; --count)
      if (columns % (count * lanes) == 0)
        return count * lanes;
    return columns;
  }

  row::Expr inPanels(row::Expr matrix) const {
    int64_t depth = matrix.shape()[0], columns = matrix.shape()[1], width = panelWidth(columns);
    return matrix.reshape({depth, columns / width, width}).transpose({1, 0, 2});
  }

  row::Expr prepared(Value matrix) {
    prepare =
        ImplicitLocOpBuilder::atBlockEnd(matrix.getLoc(), getOperation().phase(Phase::Prepare));
    return {*prepare, rebuild(*prepare, matrix)};
  }

  /// From `prepare` to the phase that `builder` is in.
  Value handOver(ImplicitLocOpBuilder &builder, Value value) {
    Value buffer =
        getOperation().addBuffer(value.getLoc(), Role::Temporary, Scope::Shared, value.getType());
    StoreOp::create(*prepare, value, buffer);
    return LoadOp::create(builder, buffer);
  }

  std::optional<ImplicitLocOpBuilder> prepare;
};

} // namespace
} // namespace loop
