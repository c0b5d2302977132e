// The canonical forms of `row` ops. Each rewrite keeps infinities and NaNs, so x * 0 stays.
#include "compiler/Dialect/Row/Expr.h"

using namespace mlir;

namespace loop::row {

/// Replaces `op` with what `rewrite` makes of `source`.
static LogicalResult replace(Operation *op, PatternRewriter &rewriter, Value source,
                             function_ref<Expr(Expr)> rewrite = std::identity()) {
  ImplicitLocOpBuilder builder(op->getLoc(), rewriter);
  Value result = rewrite(Expr(builder, source)).broadcast(shapeOf(op->getResult(0)));
  rewriter.replaceOp(op, result);
  return success();
}

static Value beforeBroadcast(Value value) {
  auto broadcast = value.getDefiningOp<BroadcastOp>();
  return broadcast ? broadcast.getInput() : value;
}

/// The operand that a map returns unchanged, as in x * 1.
static Value passedThrough(MapOp op) {
  OperandRange in = op.getInputs();
  auto unless = [&](unsigned neutral, float identity) {
    return scalarConstant(in[neutral]) == identity ? in[1 - neutral] : Value();
  };
  switch (op.getFunction()) {
  case Function::Add:
    return unless(1, 0) ? in[0] : unless(0, 0);
  case Function::Sub:
    return unless(1, 0);
  case Function::Mul:
    return unless(1, 1) ? in[0] : unless(0, 1);
  case Function::Div:
    return unless(1, 1);
  case Function::Select:
    if (std::optional<float> condition = scalarConstant(in[0]))
      return in[*condition != 0 ? 1 : 2];
    return in[1] == in[2] ? in[1] : Value();
  default:
    return {};
  }
}

LogicalResult MapOp::canonicalize(MapOp op, PatternRewriter &rewriter) {
  if (Value same = passedThrough(op))
    return replace(op, rewriter, same);

  // A map broadcasts by itself, so broadcasts sink below it and it does the least work.
  auto inputs = llvm::map_to_vector(op.getInputs(), beforeBroadcast);
  if (llvm::equal(inputs, op.getInputs()))
    return failure();
  return replace(op, rewriter, inputs.front(),
                 [&](Expr first) { return first.apply(op.getFunction(), inputs); });
}

LogicalResult BroadcastOp::canonicalize(BroadcastOp op, PatternRewriter &rewriter) {
  Value source = beforeBroadcast(op.getInput());
  if (source == op.getInput() && source.getType() != op.getType())
    return failure();
  return replace(op, rewriter, source);
}

LogicalResult ReduceOp::canonicalize(ReduceOp op, PatternRewriter &rewriter) {
  Value input = op.getInput();
  ShapeRef shape = shapeOf(op);
  if (bytesOf(input) == bytesOf(op))
    return replace(op, rewriter, input, [&](Expr x) { return x.reshape(shape); });

  Shape alongRows = withWidth(shapeOf(input), 1);
  if (op.isAcrossRows() && widthOf(input) != widthOf(op))
    return replace(op, rewriter, input, [&](Expr x) {
      return x.reduce(op.getKind(), alongRows).reduce(op.getKind(), shape);
    });

  auto product = input.getDefiningOp<MapOp>();
  if (op.getKind() != Reduction::Sum || shape != ShapeRef(alongRows) || !product ||
      product.getFunction() != Function::Mul || !llvm::all_equal(product.getInputs().getTypes()))
    return failure();
  return replace(op, rewriter, product.getInputs()[0],
                 [&](Expr lhs) { return lhs.dot(product.getInputs()[1]); });
}

/// Rearranging one repeated number gives that number, repeated.
static LogicalResult skipRearranging(Operation *op, PatternRewriter &rewriter) {
  Value source = beforeBroadcast(op->getOperand(0));
  return shapeOf(source).empty() ? replace(op, rewriter, source) : failure();
}

LogicalResult ReshapeOp::canonicalize(ReshapeOp op, PatternRewriter &rewriter) {
  if (op.getInput().getType() == op.getType())
    return replace(op, rewriter, op.getInput());
  if (auto inner = op.getInput().getDefiningOp<ReshapeOp>())
    return replace(op, rewriter, inner.getInput(), [&](Expr x) { return x.reshape(shapeOf(op)); });
  return skipRearranging(op, rewriter);
}

LogicalResult TransposeOp::canonicalize(TransposeOp op, PatternRewriter &rewriter) {
  if (llvm::is_sorted(op.getPermutation()))
    return replace(op, rewriter, op.getInput());
  auto inner = op.getInput().getDefiningOp<TransposeOp>();
  if (!inner)
    return skipRearranging(op, rewriter);
  auto both = llvm::map_to_vector(op.getPermutation(),
                                  [&](int64_t axis) { return inner.getPermutation()[axis]; });
  return replace(op, rewriter, inner.getInput(), [&](Expr x) { return x.transpose(both); });
}

LogicalResult WindowOp::canonicalize(WindowOp op, PatternRewriter &rewriter) {
  if (op.getOffset() != 0 || op.getInput().getType() != op.getType())
    return failure();
  return replace(op, rewriter, op.getInput());
}

/// A product that is only ever cut into columns, as a joint query-key-value projection is, becomes
/// one product for each cut. The cuts then fall on the weights, where they are hoisted, and the
/// backward pass has no gradients to concatenate.
LogicalResult MatmulOp::canonicalize(MatmulOp op, PatternRewriter &rewriter) {
  SmallVector<WindowOp> cuts;
  int64_t columns = 0;
  for (Operation *user : op->getUsers()) {
    auto cut = dyn_cast<WindowOp>(user);
    if (!cut || cut.getAxis() != 1 || cut.getOffset() < 0 ||
        cut.getOffset() + widthOf(cut) > widthOf(op))
      return failure();
    cuts.push_back(cut);
    columns += widthOf(cut);
  }
  if (cuts.empty() || columns > widthOf(op) || shapeOf(op.getRhs()).size() != 2)
    return failure();

  llvm::sort(cuts, [](WindowOp a, WindowOp b) { return a.getOffset() < b.getOffset(); });
  ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
  Expr lhs(builder, op.getLhs()), rhs(builder, op.getRhs());
  for (WindowOp cut : cuts)
    rewriter.replaceOp(cut, Value(lhs.matmul(rhs.window(1, cut.getOffset(), widthOf(cut)))));
  return success();
}

} // namespace loop::row
