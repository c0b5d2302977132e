// Before:                                  After:
//   %y = row.matmul %x, %w                   %few = row.window %x axis 0 from 97
//   %z = row.window %y axis 0 from 97        %z = row.matmul %few, %w
#include "compiler/Dialect/Row/Expr.h"
#include "compiler/Transforms/Passes.h"

using namespace mlir;

namespace loop {
#define GEN_PASS_DEF_TRIMROWS
#include "compiler/Transforms/Passes.h.inc"

namespace {

using namespace row;

struct Span {
  int64_t begin, end;
};

/// The stretch of the first axis that holds all that is read of `value`.
Span spanRead(Value value) {
  int64_t rows = shapeOf(value).front();
  Span span{rows, 0};
  for (Operation *user : value.getUsers()) {
    auto window = dyn_cast<WindowOp>(user);
    if (!window || window.getAxis() != 0)
      return {0, rows};
    span.begin = std::min(span.begin, std::max<int64_t>(window.getOffset(), 0));
    span.end = std::max(span.end, std::min(window.getOffset() + shapeOf(window).front(), rows));
  }
  return span;
}

/// Whether each index on the result's first axis needs only the same index of its operands.
bool keepsRowsApart(Operation *op) {
  if (auto window = dyn_cast<WindowOp>(op))
    return window.getAxis() != 0;
  if (auto transpose = dyn_cast<TransposeOp>(op))
    return transpose.getPermutation().front() == 0;
  ShapeRef shape = shapeOf(op->getResult(0));
  if (isa<ReshapeOp>(op))
    return shapeOf(op->getOperand(0)).size() >= 2 && shapeOf(op->getOperand(0))[0] == shape[0];
  if (isa<ReduceOp>(op))
    return shapeOf(op->getOperand(0)).size() == shape.size();
  if (auto attention = dyn_cast<AttentionOp>(op))
    return attention.getLogSum().use_empty();
  return isa<MapOp, BroadcastOp, DotOp, ToFloatOp, SurrogateOp, MatmulOp>(op);
}

/// The operand's axis that runs along the result's first one, if it has such an axis.
std::optional<int64_t> rowAxisOf(OpOperand &operand) {
  Operation *op = operand.getOwner();
  ShapeRef own = shapeOf(operand.get()), result = shapeOf(op->getResult(0));
  if (isMaskOrNoise(operand))
    return std::ssize(own) - 1;
  bool follows = isContraction(op) || isa<ReshapeOp>(op)
                     ? operand.getOperandNumber() == 0
                     : own.size() == result.size() && own.front() == result.front();
  return follows ? std::optional<int64_t>(0) : std::nullopt;
}

void trim(Operation *op, Span span) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  int64_t rows = span.end - span.begin;
  for (OpOperand &operand : op->getOpOperands())
    if (std::optional<int64_t> axis = rowAxisOf(operand))
      operand.set(Expr(builder, operand.get()).window(*axis, span.begin, rows));
  // A second result is attention's log-sum, which has the queries on its second axis.
  for (OpResult result : op->getResults()) {
    Shape shape(shapeOf(result));
    shape[result.getResultNumber()] = rows;
    result.setType(typeOf(result).clone(shape));
  }
  for (Operation *user : op->getUsers())
    cast<WindowOp>(user).setOffset(cast<WindowOp>(user).getOffset() - span.begin);
}

struct TrimRows : impl::TrimRowsBase<TrimRows> {
  void runOnOperation() override {
    SmallVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (isa<RowDialect>(op->getDialect()) && op->getNumResults() > 0 &&
          shapeOf(op->getResult(0)).size() >= 2)
        ops.push_back(op);
    });
    for (Operation *op : llvm::reverse(ops)) {
      Span span = spanRead(op->getResult(0));
      int64_t rows = span.end - span.begin;
      if (rows > 0 && rows < shapeOf(op->getResult(0)).front() && keepsRowsApart(op))
        trim(op, span);
    }
  }
};

} // namespace
} // namespace loop
