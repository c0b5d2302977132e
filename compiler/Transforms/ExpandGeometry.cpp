#include "compiler/Dialect/Geo/GeoOps.h"
#include "compiler/Dialect/Row/Expr.h"
#include "compiler/Transforms/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace loop {
#define GEN_PASS_DEF_EXPANDGEOMETRY
#include "compiler/Transforms/Passes.h.inc"

namespace {

using row::Expr;
using row::Function;

/// 1 / max(norm, epsilon), from the squared norm, which has a gradient at zero.
Expr inverseNorm(Expr squared, double epsilon) { return rsqrt(max(squared, epsilon * epsilon)); }

/// The norm, with no gradient at zero.
Expr norm(Expr x) {
  Expr squared = x.dot(x);
  Expr zero = squared <= 0;
  return select(zero, 0, sqrt(select(zero, 1, squared)));
}

/// A stand-in for a value whose derivative in x is `slope`.
using Tangent = Expr (*)(Expr x, Expr slope);

Expr firstOrder(Expr x, Expr slope) { return slope.surrogate() * x; }

/// In the gradient that `row.vjp` writes, this slope has derivatives of its own.
Expr anyOrder(Expr x, Expr slope) {
  return x.broadcast(slope.shape()).withGradient([&](Expr gradient) { return gradient * slope; });
}

/// sin(sW) / sin W, for W = acos c strictly between 0 and pi.
Expr arcWeight(Expr c, Expr s, Tangent tangent) {
  Expr angle = c.map(Function::Acos), inverseSine = 1 / sin(angle);
  Expr weight = sin(s * angle) * inverseSine;

  // The derivative in c is a difference that cancels to order W^2. Small angles take it from the
  // series weight = s F(1 - s, 1 + s; 3/2; x), with x = (1 - c) / 2.
  Expr cosine = cos(s * angle), x = 0.5 * (1 - c), square = s * s;
  Expr series = s * (square - 1) * (1.0 / 3) *
                (1 + (4 - square) * 0.4 * x * (1 + (9 - square) * (1.0 / 7) * x));
  Expr byC = select(x < 0.01, series, (weight * c - s * cosine) * inverseSine * inverseSine);
  Expr byS = angle * cosine * inverseSine;
  return weight.surrogate(tangent(c, byC) + tangent(s, byS));
}

Expr slerp(Expr from, Expr to, Expr s, Tangent tangent) {
  constexpr double epsilon = 1e-6;
  Expr c = from.dot(to), rest = 1 - s;
  Expr onArc = c.map(Function::Abs) <= 1 - epsilon;
  Expr safeC = select(onArc, c, 0);

  Expr blend = rest * from + s * to, squared = blend.dot(blend);
  Expr vanishes = squared < epsilon * epsilon;
  Expr scale = inverseNorm(select(vanishes, from.dot(from), squared), epsilon);
  // Near the antipode the blend is tiny and its scale huge, so it is scaled whole.
  return select(onArc, arcWeight(safeC, rest, tangent), select(vanishes, scale, 0)) * from +
         select(onArc, arcWeight(safeC, s, tangent), 0) * to +
         select(onArc, 0, select(vanishes, 0, scale)) * blend;
}

Expr expMap(Expr point, Expr tangent) {
  Expr squared = tangent.dot(tangent);
  Expr small = squared < 0.01;
  Expr length = sqrt(select(small, 1, squared)), x = select(small, squared, 0);
  Expr cosine = select(small, 1 - x * (0.5 - x * (1.0 / 24 - x * (1.0 / 720))), cos(length));
  Expr sinc = select(small, 1 - x * (1.0 / 6 - x * (1.0 / 120)), sin(length) / length);
  return cosine * point + sinc * tangent;
}

Expr project(Expr point, Expr vector) { return vector - point.dot(vector) * point; }

Expr angle(Expr a, Expr b) {
  Expr apart = norm(a - b), together = norm(a + b);
  return 2 * apart.map(Function::Atan2, select(apart + together <= 0, 1, together));
}

Expr logMap(Expr from, Expr to) {
  // Only the part of `to` across `from` counts. Near either pole, taking the pole away first leaves
  // that part with all its digits.
  Expr pole = select(from.dot(to) < 0, -1, 1);
  Expr across = project(from, to - pole * from);
  Expr squared = across.dot(across), turn = angle(from, to);
  Expr small = turn < 0.03, lost = squared < 1e-14;
  Expr stretch = select(lost, 0, turn * rsqrt(select(lost, 1, squared)));
  // The series of asin(x) / x.
  return select(small, 1 + squared * (1.0 / 6 + squared * (3.0 / 40)), stretch) * across;
}

Expr transport(Expr from, Expr to, Expr tangent) {
  // Half of |from + to|^2 is 1 + <from, to>, without the cancellation at the antipode.
  Expr middle = from + to;
  return tangent - to.dot(tangent) / max(0.5 * middle.dot(middle), 1e-12) * middle;
}

Value expand(Operation *op, bool isWatched) {
  ImplicitLocOpBuilder builder(geo::markGeodesic(op->getLoc()), op);
  auto in = llvm::map_to_vector(op->getOperands(), [&](Value v) { return Expr(builder, v); });
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](geo::RetractOp retract) {
        return inverseNorm(in[0].dot(in[0]), retract.getEpsilon().convertToDouble()) * in[0];
      })
      .Case([&](geo::SlerpOp) {
        return slerp(in[0], in[1], in[2], isWatched ? anyOrder : firstOrder);
      })
      .Case([&](geo::ExpOp) { return expMap(in[0], in[1]); })
      .Case([&](geo::LogOp) { return logMap(in[0], in[1]); })
      .Case([&](geo::TransportOp) { return transport(in[0], in[1], in[2]); })
      .Case([&](geo::ProjectOp) { return project(in[0], in[1]); })
      .Case([&](geo::AngleOp) { return angle(in[0], in[1]); })
      .Case([&](geo::VersineOp) { return 1 - in[0].dot(in[1]); });
}

struct ExpandGeometry : impl::ExpandGeometryBase<ExpandGeometry> {
  void runOnOperation() override {
    DenseSet<Value> watched;
    getOperation().walk([&](Operation *op) {
      bool isWatched = isa<row::WatchOp>(op) || llvm::any_of(op->getOperands(), [&](Value v) {
                         return watched.contains(v);
                       });
      if (isWatched && !isa<geo::GeoDialect>(op->getDialect()))
        watched.insert(op->result_begin(), op->result_end());
      if (!isa<geo::GeoDialect>(op->getDialect()))
        return;
      Value result = expand(op, isWatched);
      if (isWatched)
        watched.insert(result);
      op->getResult(0).replaceAllUsesWith(result);
      op->erase();
    });
  }
};

} // namespace
} // namespace loop
