#include "compiler/Transforms/Derivatives.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;

namespace loop {

using namespace row;

bool carriesGradient(OpOperand &operand) {
  Operation *op = operand.getOwner();
  if (!isa<RowDialect>(op->getDialect()) || isa<DrawOp, YieldOp>(op) || isMaskOrNoise(operand) ||
      typeOf(operand.get()).getElementType().isInteger())
    return false;
  bool first = operand.getOperandNumber() == 0;
  auto map = dyn_cast<MapOp>(op);
  if (!map)
    return !(isa<SurrogateOp>(op) && first);
  if (map.getFunction() == Function::Select)
    return !first;
  return !llvm::is_contained(
      {Function::Floor, Function::Lt, Function::Le, Function::Eq, Function::Ne}, map.getFunction());
}

/// Has the result's shape. `x` is the operand in question, and `y` the result.
static Expr pullBackMap(MapOp op, unsigned index, Expr g) {
  Expr x = g.lift(op.getInputs()[index]), y = g.lift(op);
  Expr a = g.lift(op.getInputs().front()), b = g.lift(op.getInputs().back());
  bool first = index == 0;
  auto route = [&](Expr condition, bool taken) {
    return taken ? select(condition, g, 0) : select(condition, 0, g);
  };
  switch (op.getFunction()) {
  case Function::Neg:
    return -g;
  case Function::Abs:
    return g * ((0 < x) - (x < 0));
  case Function::Exp:
    return g * y;
  case Function::Expm1:
    return g * x.map(Function::Exp);
  case Function::Log:
    return g / x;
  case Function::Log1p:
    return g / (1 + x);
  case Function::Sqrt:
    return 0.5 * g / y;
  case Function::Rsqrt:
    // In this order, a small gradient keeps a large y from overflowing.
    return -0.5 * g * y * y * y;
  case Function::Sin:
    return g * cos(x);
  case Function::Cos:
    return -(g * sin(x));
  case Function::Acos:
    return -(g * rsqrt((1 - x) * (1 + x)));
  case Function::Tanh:
    return g * (1 - y * y);
  case Function::Erf:
    return g * (2 * std::numbers::inv_sqrtpi) * (-(x * x)).map(Function::Exp);
  case Function::Sigmoid:
    return g * y * (1 - y);
  case Function::Add:
    return g;
  case Function::Sub:
    return first ? g : -g;
  case Function::Mul:
    return g * (first ? b : a);
  case Function::Div:
    return first ? g / b : -(g / b * y);
  case Function::Max:
    return route(b <= a, first);
  case Function::Min:
    return route(a <= b, first);
  case Function::Atan2:
    return g * ((first ? b : -a) / (a * a + b * b));
  case Function::Select:
    return route(a, index == 1);
  case Function::Floor:
  case Function::Lt:
  case Function::Le:
  case Function::Eq:
  case Function::Ne:
    break;
  }
  llvm_unreachable("the function carries no gradient");
}

static Expr pullBackReduce(ReduceOp op, Expr g) {
  if (op.getKind() == Reduction::Sum)
    return g.broadcast(shapeOf(op.getInput()));
  // Equal maxima share the gradient.
  Expr largest = g.lift(op.getInput()).map(Function::Eq, op.getResult());
  return select(largest, g / largest.reduce(Reduction::Sum, g.shape()), 0);
}

static Value inlineRule(OpBuilder &builder, WithGradientOp op, Value gradient) {
  IRMapping mapping;
  mapping.map(op.getBody()->getArgument(0), gradient);
  for (Operation &inner : op.getBody()->without_terminator())
    builder.clone(inner, mapping);
  return mapping.lookupOrDefault(op.getBody()->getTerminator()->getOperand(0));
}

Expr pullBack(ImplicitLocOpBuilder &builder, OpOperand &operand, Value gradient) {
  Expr g(builder, gradient);
  unsigned index = operand.getOperandNumber();
  ShapeRef shape = shapeOf(operand.get());
  auto other = [&] { return g.lift(operand.getOwner()->getOperand(1 - index)); };

  return llvm::TypeSwitch<Operation *, Expr>(operand.getOwner())
      .Case([&](MapOp op) { return pullBackMap(op, index, g).reduce(Reduction::Sum, shape); })
      .Case([&](BroadcastOp) { return g.reduce(Reduction::Sum, shape); })
      .Case([&](ReduceOp op) { return pullBackReduce(op, g); })
      .Case([&](DotOp) { return g * other(); })
      .Case<SurrogateOp, WatchOp>([&](auto) { return g; })
      .Case([&](WithGradientOp op) { return g.lift(inlineRule(builder, op, gradient)); })
      .Case([&](CopyOp op) { return g.lift(CopyOp::create(builder, op.getType(), gradient)); })
      .Case([&](GatherOp op) {
        return g.lift(ScatterOp::create(builder, operand.get().getType(), g, op.getTokens()));
      })
      .Case([&](ScatterOp op) {
        return g.lift(GatherOp::create(builder, operand.get().getType(), g, op.getTokens()));
      })
      .Case([&](ReshapeOp) { return g.reshape(shape); })
      .Case([&](TransposeOp op) {
        Shape inverse(shape.size());
        for (auto [position, axis] : llvm::enumerate(op.getPermutation()))
          inverse[axis] = position;
        return g.transpose(inverse);
      })
      .Case(
          [&](WindowOp op) { return g.window(op.getAxis(), -op.getOffset(), shape[op.getAxis()]); })
      .Case([&](MatmulOp) {
        Expr transposed = other().transpose({1, 0});
        return index == 0 ? g.matmul(transposed) : transposed.matmul(g);
      })
      .Case([&](AttentionOp op) {
        auto backward = AttentionBackwardOp::create(
            builder, op->getOperands().take_front(3).getTypes(), op.getQuery(), op.getKey(),
            op.getValue(), op.getResult(), op.getLogSum(), g, op.getMask(), op.getNoise(),
            op.getScaleAttr(), op.getDropoutAttr());
        return g.lift(backward->getResult(index));
      });
}

} // namespace loop
