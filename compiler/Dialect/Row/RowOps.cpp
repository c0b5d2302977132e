#include "compiler/Dialect/Row/RowOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

#include "compiler/Dialect/Row/RowDialect.cpp.inc"
#include "compiler/Dialect/Row/RowEnums.cpp.inc"
#define GET_OP_CLASSES
#include "compiler/Dialect/Row/RowOps.cpp.inc"

namespace loop::row {

void RowDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "compiler/Dialect/Row/RowOps.cpp.inc"
      >();
}

unsigned arityOf(Function function) {
  return function == Function::Select ? 3 : function >= Function::Add ? 2 : 1;
}

ShapeRef domainOf(Operation *op) {
  return domainOf(isa<ReduceOp, ScatterOp>(op) ? op->getOperand(0) : op->getResult(0));
}

bool isAddressed(OpOperand &operand) {
  Operation *op = operand.getOwner();
  return isa<GatherOp>(op) ||
         (isa<ScatterOp, DrawOp>(op) && typeOf(operand.get()).getElementType().isInteger());
}

bool isMaskOrNoise(OpOperand &operand) {
  Operation *op = operand.getOwner();
  unsigned number = operand.getOperandNumber();
  return (isa<AttentionOp>(op) && number >= 3) || (isa<AttentionBackwardOp>(op) && number >= 6);
}

std::optional<Reduction> combinerAcrossRows(Value value) {
  if (value.getDefiningOp<ScatterOp>())
    return Reduction::Sum;
  if (auto reduce = value.getDefiningOp<ReduceOp>(); reduce && reduce.isAcrossRows())
    return reduce.getKind();
  return std::nullopt;
}

float identityOf(Reduction kind) {
  return kind == Reduction::Sum ? 0 : -std::numeric_limits<float>::infinity();
}

std::optional<float> scalarConstant(Value value) {
  auto constant = value.getDefiningOp<ConstantOp>();
  if (!constant || constant.getValue().size() != 1)
    return std::nullopt;
  return constant.getValue().getSplatValue<float>();
}

Value rootOf(Value value) {
  while (isView(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

bool ReduceOp::isAcrossRows() { return domainOf(getInput()) != domainOf(getResult()); }

Operation *KernelOp::getContraction() {
  Operation *producer = getOutputs().front().getDefiningOp();
  return isContraction(producer) ? producer : nullptr;
}

static LogicalResult expectShape(Operation *op, Value value, ShapeRef expected) {
  if (shapeOf(value) == expected)
    return success();
  return op->emitOpError("expects ")
         << typeOf(value).clone(expected) << " in place of " << value.getType();
}

static LogicalResult expectBroadcast(Operation *op, Value from, Value to) {
  if (broadcastsTo(shapeOf(from), shapeOf(to)))
    return success();
  return op->emitOpError("expects ") << from.getType() << " to broadcast to " << to.getType();
}

static LogicalResult expectRank(Operation *op, Value value, size_t rank) {
  if (shapeOf(value).size() == rank)
    return success();
  return op->emitOpError("expects rank ") << rank << " in place of " << value.getType();
}

LogicalResult MapOp::verify() {
  if (getInputs().size() != arityOf(getFunction()))
    return emitOpError("expects ") << arityOf(getFunction()) << " operands";
  for (Value input : getInputs())
    if (failed(expectBroadcast(*this, input, getResult())))
      return failure();
  return expectShape(*this, getResult(), commonShape(getInputs()));
}

LogicalResult BroadcastOp::verify() { return expectBroadcast(*this, getInput(), getResult()); }

LogicalResult ReduceOp::verify() { return expectBroadcast(*this, getResult(), getInput()); }

LogicalResult DotOp::verify() {
  return expectShape(*this, getResult(), withWidth(shapeOf(getLhs()), 1));
}

static LogicalResult verifyLookup(Operation *op, Value table, Value tokens, Value rows) {
  Shape expected(shapeOf(tokens));
  expected.push_back(widthOf(table));
  return failure(failed(expectRank(op, table, 2)) || failed(expectShape(op, rows, expected)));
}

LogicalResult GatherOp::verify() {
  return verifyLookup(*this, getTable(), getTokens(), getResult());
}

LogicalResult ScatterOp::verify() {
  return verifyLookup(*this, getResult(), getTokens(), getRows());
}

LogicalResult DrawOp::verify() {
  return failure(failed(expectShape(*this, getKey(), {2})) ||
                 failed(expectRank(*this, getCounter(), 0)));
}

LogicalResult ReshapeOp::verify() {
  if (bytesOf(getInput()) != bytesOf(getResult()))
    return emitOpError("expects as many elements in its result as in its input");
  return success();
}

LogicalResult TransposeOp::verify() {
  ShapeRef shape = shapeOf(getInput());
  auto axes = llvm::seq<int64_t>(shape.size());
  if (!std::is_permutation(axes.begin(), axes.end(), getPermutation().begin(),
                           getPermutation().end()))
    return emitOpError("expects a permutation of ") << shape.size() << " axes";
  Shape expected;
  for (int64_t axis : getPermutation())
    expected.push_back(shape[axis]);
  return expectShape(*this, getResult(), expected);
}

LogicalResult WindowOp::verify() {
  Shape expected(shapeOf(getInput()));
  if (getAxis() >= expected.size())
    return emitOpError("expects an axis below ") << expected.size();
  if (failed(expectRank(*this, getResult(), expected.size())))
    return failure();
  expected[getAxis()] = shapeOf(getResult())[getAxis()];
  return expectShape(*this, getResult(), expected);
}

LogicalResult PackOp::verify() {
  if (getParts().size() != 2 && getParts().size() != 4)
    return emitOpError("expects 2 or 4 operands");
  return success();
}

template <typename Op>
static LogicalResult verifyMatmul(Op op) {
  if (failed(expectRank(op, op.getLhs(), 2)))
    return failure();
  ShapeRef rhs = shapeOf(op.getRhs());
  int64_t panels = rhs.size() == 3 ? rhs.front() : 1;
  Shape expected = {widthOf(op.getLhs()), widthOf(op.getRhs())};
  if (rhs.size() == 3)
    expected.insert(expected.begin(), panels);
  return failure(
      failed(expectShape(op, op.getRhs(), expected)) ||
      failed(expectShape(op, op.getResult(),
                         withWidth(shapeOf(op.getLhs()), panels * widthOf(op.getRhs())))));
}

LogicalResult MatmulOp::verify() { return verifyMatmul(*this); }

LogicalResult PackedMatmulOp::verify() {
  if (failed(verifyMatmul(*this)))
    return failure();
  if (getScaling().empty())
    return success();
  if (getScaling().size() != 3)
    return emitOpError("expects no scaling, or three operands of it");
  ShapeRef shape = shapeOf(getResult());
  return failure(failed(expectShape(*this, getScaling()[0], {shape[0], 1})) ||
                 failed(expectShape(*this, getScaling()[1], {shape[1], 1})) ||
                 failed(expectShape(*this, getScaling()[2], {shape[1], 1})));
}

template <typename Op>
static LogicalResult verifyAttention(Op op) {
  if (failed(expectRank(op, op.getQuery(), 3)) || failed(expectRank(op, op.getKey(), 3)))
    return failure();
  if (op.getDropout().has_value() != static_cast<bool>(op.getNoise()))
    return op.emitOpError("expects 'noise' and 'dropout' together");
  ShapeRef shape = shapeOf(op.getQuery());
  int64_t queries = shape[0], heads = shape[1], keys = shapeOf(op.getKey())[0];
  return failure(failed(expectShape(op, op.getKey(), {keys, heads, shape[2]})) ||
                 failed(expectShape(op, op.getLogSum(), {heads, queries})) ||
                 (op.getMask() && failed(expectShape(op, op.getMask(), {keys, queries}))) ||
                 (op.getNoise() && failed(expectShape(op, op.getNoise(), {heads, keys, queries}))));
}

LogicalResult AttentionOp::verify() { return verifyAttention(*this); }

LogicalResult AttentionBackwardOp::verify() { return verifyAttention(*this); }

LogicalResult WithGradientOp::verifyRegions() {
  auto yield = getBody()->empty() ? YieldOp() : dyn_cast<YieldOp>(getBody()->back());
  TypeRange types = getOperation()->getResultTypes();
  if (!yield || yield.getOperandTypes() != types || getBody()->getArgumentTypes() != types)
    return emitOpError("expects its rule to take and to yield one value of its own type");
  return success();
}

static LogicalResult verifyKernelBody(Operation *kernel, Block &body) {
  if (body.empty() || !isa<YieldOp>(body.back()))
    return kernel->emitOpError("expects its body to end in 'row.yield'");
  Operation *first = nullptr;
  for (Operation &op : body.without_terminator()) {
    if (isView(&op) || isa<ConstantOp>(op))
      continue;
    if (!isRowWork(&op) && !isContraction(&op))
      return op.emitOpError("cannot run in a kernel");
    if (first && (isContraction(first) || isContraction(&op) || domainOf(first) != domainOf(&op)))
      return op.emitOpError("cannot share a kernel with ops on other rows");
    first = &op;
  }
  return success();
}

LogicalResult FusedOp::verifyRegions() {
  if (failed(verifyKernelBody(*this, *getBody())))
    return failure();
  if (getBody()->getArgumentTypes() != getInputs().getTypes() ||
      getBody()->getTerminator()->getOperandTypes() != getResultTypes())
    return emitOpError("expects its body to take its inputs and yield its results");
  return success();
}

LogicalResult KernelOp::verifyRegions() {
  if (failed(verifyKernelBody(*this, *getBody())))
    return failure();
  if (getAccumulates().size() != getOutputs().size())
    return emitOpError("expects one entry in 'accumulates' for each yielded value");
  return success();
}

} // namespace loop::row
