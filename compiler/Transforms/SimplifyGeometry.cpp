#include "compiler/Dialect/Geo/GeoOps.h"
#include "compiler/Dialect/Row/RowOps.h"
#include "compiler/Transforms/Passes.h"

#include <cmath>

using namespace mlir;

namespace loop {
#define GEN_PASS_DEF_SIMPLIFYGEOMETRY
#include "compiler/Transforms/Passes.h.inc"

namespace {

/// A retraction, as its two operands.
struct Retraction {
  Value input;
  double epsilon;
};

/// The same function, starting one op further back.
std::optional<Retraction> absorbInput(Retraction outer) {
  // Below the inner epsilon both divide by their epsilons. Above it the outer one sees a unit row.
  if (auto inner = outer.input.getDefiningOp<geo::RetractOp>(); inner && outer.epsilon <= 1)
    return Retraction{inner.getInput(), outer.epsilon * inner.getEpsilon().convertToDouble()};

  auto product = outer.input.getDefiningOp<row::MapOp>();
  if (!product || product.getFunction() != row::Function::Mul)
    return std::nullopt;
  for (unsigned side : {0, 1}) {
    std::optional<float> factor = row::scalarConstant(product.getInputs()[side]);
    Value other = product.getInputs()[1 - side];
    // An extreme factor may be there to keep the squared norm in range.
    if (factor > 1e-3F && factor < 1e3F && other.getType() == product.getType())
      return Retraction{other, outer.epsilon / *factor};
  }
  return std::nullopt;
}

/// The expansion compares squared norms, in f32.
bool isRepresentable(double epsilon) {
  return std::isnormal(static_cast<float>(epsilon * epsilon));
}

struct SimplifyGeometry : impl::SimplifyGeometryBase<SimplifyGeometry> {
  void runOnOperation() override {
    getOperation().walk([](geo::RetractOp op) {
      Retraction best{op.getInput(), op.getEpsilon().convertToDouble()};
      for (auto next = absorbInput(best); next && isRepresentable(next->epsilon);
           next = absorbInput(best))
        best = *next;
      op.getInputMutable().set(best.input);
      op.setEpsilon(APFloat(best.epsilon));
    });
  }
};

} // namespace
} // namespace loop
