// The functions of `row.map`, on vectors. The only liberty taken is to fuse a multiply with an add.
#include "compiler/Codegen/Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;

namespace loop::codegen {

using arith::CmpFPredicate;
using arith::FastMathFlags;
using row::Function;

/// Takes whole turns off an angle, with 2 pi in two parts. MLIR's sine uses one, which costs the
/// rotary angles of a long sequence three digits.
static Value withinOneTurn(Emitter &e, Value angle) {
  constexpr double turn = 2 * std::numbers::pi;
  constexpr auto high = static_cast<float>(turn), low = static_cast<float>(turn - high);
  int64_t lanes = Emitter::lanesOf(angle);
  Value turns = math::RoundEvenOp::create(
      e, e.apply(Function::Mul, {angle, e.number(static_cast<float>(1 / turn), lanes)}));
  for (float part : {high, low})
    angle = math::FmaOp::create(e, turns, e.number(-part, lanes), angle);
  return angle;
}

/// MLIR's sine folds a small negative angle onto a quarter turn, and so loses its low digits.
static Value sine(Emitter &e, Value angle) {
  angle = withinOneTurn(e, angle);
  Value size = math::SinOp::create(e, math::AbsFOp::create(e, angle));
  Value sign = math::CopySignOp::create(e, e.number(1, Emitter::lanesOf(angle)), angle);
  return e.apply(Function::Mul, {sign, size});
}

Value Emitter::pack(ValueRange parts) {
  Emitter &e = *this;
  int64_t lanes = lanesOf(parts.front()), bits = 32 / std::ssize(parts);
  Value all = word(0, lanes);
  for (auto [place, part] : llvm::enumerate(parts)) {
    Value low;
    if (bits == 16) {
      // Adding just under half of what is cut off, or half if what stays is odd, rounds to even.
      Value whole = arith::BitcastOp::create(e, words(lanes), part), cut = word(16, lanes);
      Value odd = arith::AndIOp::create(e, arith::ShRUIOp::create(e, whole, cut), word(1, lanes));
      low = arith::ShRUIOp::create(e, plus(plus(whole, word(0x7FFF, lanes)), odd), cut);
      Value isNan = arith::CmpFOp::create(e, CmpFPredicate::UNO, part, part);
      low = arith::SelectOp::create(e, isNan, word(0x7FC0, lanes), low);
    } else {
      // Adding this leaves the nearest whole number in the low bits.
      Value rounded = arith::AddFOp::create(e, part, number(0x1.8p23F, lanes));
      low = arith::AndIOp::create(e, arith::BitcastOp::create(e, words(lanes), rounded),
                                  word(0xFF, lanes));
    }
    all = arith::OrIOp::create(e, all, arith::ShLIOp::create(e, low, word(place * bits, lanes)));
  }
  return arith::BitcastOp::create(e, floats(lanes), all);
}

Value Emitter::apply(Function function, ValueRange operands) {
  Emitter &e = *this;
  Value a = operands.front(), b = operands.back();
  auto of = [&](float value) { return number(value, lanesOf(a)); };
  auto choose = [&](CmpFPredicate test, Value x, Value y, Value then, Value otherwise) -> Value {
    return arith::SelectOp::create(e, arith::CmpFOp::create(e, test, x, y), then, otherwise);
  };
  auto truth = [&](CmpFPredicate test) { return choose(test, a, b, of(1), of(0)); };

  switch (function) {
  case Function::Neg:
    return arith::NegFOp::create(e, a);
  case Function::Abs:
    return math::AbsFOp::create(e, a);
  case Function::Exp:
    return math::ExpOp::create(e, a);
  case Function::Expm1:
    return math::ExpM1Op::create(e, a);
  case Function::Log:
    return math::LogOp::create(e, a);
  case Function::Log1p:
    return math::Log1pOp::create(e, a);
  case Function::Sqrt:
    return math::SqrtOp::create(e, a);
  case Function::Rsqrt:
    return math::RsqrtOp::create(e, a);
  case Function::Sin:
    return sine(e, a);
  case Function::Cos:
    return math::CosOp::create(e, withinOneTurn(e, a));
  case Function::Acos:
    return math::AcosOp::create(e, a);
  case Function::Tanh:
    return math::TanhOp::create(e, a);
  case Function::Erf:
    return math::ErfOp::create(e, a);
  case Function::Sigmoid: {
    Value exponential = apply(Function::Exp, apply(Function::Neg, a));
    return apply(Function::Div, {of(1), apply(Function::Add, {of(1), exponential})});
  }
  case Function::Floor:
    return math::FloorOp::create(e, a);
  case Function::Add:
    return arith::AddFOp::create(e, a, b, FastMathFlags::contract);
  case Function::Sub:
    return arith::SubFOp::create(e, a, b, FastMathFlags::contract);
  case Function::Mul:
    return arith::MulFOp::create(e, a, b, FastMathFlags::contract);
  case Function::Div:
    return arith::DivFOp::create(e, a, b);
  case Function::Max:
    return arith::MaximumFOp::create(e, a, b, FastMathFlags::nsz);
  case Function::Min:
    return arith::MinimumFOp::create(e, a, b, FastMathFlags::nsz);
  case Function::Atan2: {
    // MLIR's approximation gives NaN at the origin.
    Value size = apply(Function::Add, {apply(Function::Abs, a), apply(Function::Abs, b)});
    return choose(CmpFPredicate::OEQ, size, of(0), of(0), math::Atan2Op::create(e, a, b));
  }
  case Function::Lt:
    return truth(CmpFPredicate::OLT);
  case Function::Le:
    return truth(CmpFPredicate::OLE);
  case Function::Eq:
    return truth(CmpFPredicate::OEQ);
  case Function::Ne:
    return truth(CmpFPredicate::UNE);
  case Function::Select:
    return choose(CmpFPredicate::UNE, a, of(0), operands[1], b);
  }
  llvm_unreachable("unknown function");
}

} // namespace loop::codegen
