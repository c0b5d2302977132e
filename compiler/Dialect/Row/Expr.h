// Builds `row` ops with ordinary operators, so that a formula in a pass reads like the formula.
#pragma once

#include "compiler/Dialect/Row/RowOps.h"

namespace loop::row {

/// A value, with the builder that ops on it go through.
class Expr {
public:
  Expr(mlir::ImplicitLocOpBuilder &builder, mlir::Value value) : builder(&builder), value(value) {}
  static Expr constant(mlir::ImplicitLocOpBuilder &builder, double number);

  operator mlir::Value() const { return value; }
  ShapeRef shape() const { return shapeOf(value); }

  /// Another operand for the same builder.
  Expr lift(mlir::Value other) const { return {*builder, other}; }
  Expr lift(double number) const { return constant(*builder, number); }

  /// Applies `function` to this value and `rest`, each a value or a number.
  template <typename... Rest>
  Expr map(Function function, Rest... rest) const {
    return apply(function, {value, lift(rest)...});
  }
  Expr apply(Function function, mlir::ValueRange inputs) const;

  // Each of these returns the value itself where it would change nothing.
  Expr broadcast(ShapeRef shape) const;
  Expr reduce(Reduction kind, ShapeRef shape) const;
  Expr reshape(ShapeRef shape) const;

  Expr transpose(llvm::ArrayRef<int64_t> permutation) const;
  Expr window(int64_t axis, int64_t offset, int64_t size) const;
  /// To and from bf16.
  Expr narrow() const;
  Expr widen() const;
  /// This value and the rest, in words.
  Expr pack(mlir::ValueRange rest) const;
  Expr dot(mlir::Value other) const;
  Expr matmul(mlir::Value rhs) const;
  /// This value, with its gradient sent to `twin`, or stopped if that is null.
  Expr surrogate(mlir::Value twin = {}) const;
  /// This value, with a linear rule for its gradient.
  Expr withGradient(llvm::function_ref<Expr(Expr)> rule) const;

private:
  mlir::Type withShape(ShapeRef shape) const { return typeOf(value).clone(shape); }

  mlir::ImplicitLocOpBuilder *builder;
  mlir::Value value;
};

#define LOOP_EXPR_OPERATOR(SYMBOL, FUNCTION)                                                       \
  inline Expr operator SYMBOL(Expr a, Expr b) { return a.map(Function::FUNCTION, b); }             \
  inline Expr operator SYMBOL(Expr a, double b) { return a.map(Function::FUNCTION, b); }           \
  inline Expr operator SYMBOL(double a, Expr b) { return b.lift(a).map(Function::FUNCTION, b); }
LOOP_EXPR_OPERATOR(+, Add)
LOOP_EXPR_OPERATOR(-, Sub)
LOOP_EXPR_OPERATOR(*, Mul)
LOOP_EXPR_OPERATOR(/, Div)
LOOP_EXPR_OPERATOR(<, Lt)
LOOP_EXPR_OPERATOR(<=, Le)
#undef LOOP_EXPR_OPERATOR

inline Expr operator-(Expr a) { return a.map(Function::Neg); }
inline Expr sin(Expr a) { return a.map(Function::Sin); }
inline Expr cos(Expr a) { return a.map(Function::Cos); }
inline Expr sqrt(Expr a) { return a.map(Function::Sqrt); }
inline Expr rsqrt(Expr a) { return a.map(Function::Rsqrt); }
inline Expr max(Expr a, double floor) { return a.map(Function::Max, floor); }

template <typename Then, typename Else>
Expr select(Expr condition, Then then, Else otherwise) {
  return condition.map(Function::Select, then, otherwise);
}

} // namespace loop::row
