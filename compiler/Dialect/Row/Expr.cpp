#include "compiler/Dialect/Row/Expr.h"

using namespace mlir;

namespace loop::row {

Expr Expr::constant(ImplicitLocOpBuilder &builder, double number) {
  auto type = RankedTensorType::get({}, builder.getF32Type());
  auto value = DenseElementsAttr::get(type, static_cast<float>(number));
  return {builder, ConstantOp::create(builder, type, value)};
}

Expr Expr::apply(Function function, ValueRange inputs) const {
  return lift(MapOp::create(*builder, withShape(commonShape(inputs)), function, inputs));
}

Expr Expr::broadcast(ShapeRef to) const {
  return to == shape() ? *this : lift(BroadcastOp::create(*builder, withShape(to), value));
}

Expr Expr::reduce(Reduction kind, ShapeRef to) const {
  return to == shape() ? *this : lift(ReduceOp::create(*builder, withShape(to), value, kind));
}

Expr Expr::reshape(ShapeRef to) const {
  return to == shape() ? *this : lift(ReshapeOp::create(*builder, withShape(to), value));
}

Expr Expr::transpose(ArrayRef<int64_t> permutation) const {
  Shape to;
  for (int64_t axis : permutation)
    to.push_back(shape()[axis]);
  return lift(TransposeOp::create(*builder, withShape(to), value, permutation));
}

Expr Expr::window(int64_t axis, int64_t offset, int64_t size) const {
  Shape to(shape());
  to[axis] = size;
  return lift(WindowOp::create(*builder, withShape(to), value, axis, offset));
}

Expr Expr::narrow() const {
  return lift(NarrowOp::create(*builder, typeOf(value).clone(builder->getBF16Type()), value));
}

Expr Expr::widen() const {
  return lift(WidenOp::create(*builder, typeOf(value).clone(builder->getF32Type()), value));
}

Expr Expr::pack(ValueRange rest) const {
  SmallVector<Value> parts = {value};
  llvm::append_range(parts, rest);
  return lift(PackOp::create(*builder, typeOf(value).clone(builder->getI32Type()), parts));
}

Expr Expr::dot(Value other) const {
  return lift(DotOp::create(*builder, withShape(withWidth(shape(), 1)), value, other));
}

Expr Expr::matmul(Value rhs) const {
  return lift(MatmulOp::create(*builder, withShape(withWidth(shape(), widthOf(rhs))), value, rhs));
}

Expr Expr::surrogate(Value twin) const {
  return lift(SurrogateOp::create(*builder, value.getType(), value, twin));
}

Expr Expr::withGradient(function_ref<Expr(Expr)> rule) const {
  auto op = WithGradientOp::create(*builder, value.getType(), value, uint64_t{0});
  OpBuilder::InsertionGuard guard(*builder);
  Block *body = builder->createBlock(&op.getRule(), {}, value.getType(), value.getLoc());
  YieldOp::create(*builder, Value(rule(lift(body->getArgument(0)))));
  return lift(op);
}

} // namespace loop::row
