// Before:                               After:
//   %p = %r * %y                          %c = %r * dot(%z, %y)
//   %c = dot(%z, %p)                      %next = %a(%c) * %z + (%b(%c) * %r) * %y
//   %next = %a(%c) * %z + %b(%c) * %p
//
// Here %r, %a and %b have one number for each row. %p is never formed, and dot(%z, %y) no longer
// waits for %r, so it shares a sweep with the dot(%y, %y) behind %r.
#include "compiler/Dialect/Row/Expr.h"
#include "compiler/Transforms/Passes.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace loop {
#define GEN_PASS_DEF_COLLAPSESPANS
#include "compiler/Transforms/Passes.h.inc"

namespace {

using row::Expr;
using row::Function;

/// A weighted sum of rows, as the weight of each.
using Span = llvm::SmallMapVector<Value, Value, 4>;

/// Beyond this, the inner products with each term cost more than forming the sum.
constexpr size_t maxTerms = 6;

/// The rows that `op` only scales and adds; none if it does anything else.
SmallVector<Value, 2> linearOperands(Operation *op) {
  auto map = dyn_cast<row::MapOp>(op);
  if (!map || row::widthOf(map) == 1)
    return {};
  OperandRange in = map.getInputs();
  auto isWhole = [&](Value value) { return value.getType() == map.getType(); };
  switch (map.getFunction()) {
  case Function::Neg:
  case Function::Add:
  case Function::Sub:
    return llvm::all_of(in, isWhole) ? SmallVector<Value, 2>(in) : SmallVector<Value, 2>();
  case Function::Mul:
    for (unsigned side : {0, 1})
      if (isWhole(in[side]) && row::widthOf(in[1 - side]) == 1)
        return {in[side]};
    return {};
  default:
    return {};
  }
}

/// For each op, the most contractions on any path to it. Ops that differ cannot share a kernel.
DenseMap<Operation *, unsigned> contractionDepths(Block &phase) {
  DenseMap<Operation *, unsigned> depths;
  for (Operation &op : phase) {
    unsigned depth = 0;
    for (Value operand : op.getOperands())
      depth = std::max(depth, depths.lookup(operand.getDefiningOp()));
    depths[&op] = depth + row::isContraction(&op);
  }
  return depths;
}

class SpanCollapser {
public:
  explicit SpanCollapser(PhaseOp phase)
      : builder(phase.getLoc(), phase.getContext()), depths(contractionDepths(*phase.getBody())) {}

  void visit(Operation *op) {
    builder.setInsertionPoint(op);
    builder.setLoc(op->getLoc());
    if (auto dot = dyn_cast<row::DotOp>(op)) {
      if (dot.getLhs() == dot.getRhs())
        measured.insert(dot.getLhs());
      return dot.replaceAllUsesWith(innerProduct(spanOf(dot.getLhs()), spanOf(dot.getRhs())));
    }
    if (linearOperands(op).empty())
      return;

    Span span = combine(cast<row::MapOp>(op));
    if (canStayUnformed(op, span))
      spans[op->getResult(0)] = std::move(span);
    else
      op->getResult(0).replaceAllUsesWith(form(span));
  }

private:
  /// A row that must exist anyway is a better start for later steps than its terms are. A sum must
  /// exist if its norm is measured, and it is less to read than its terms in a later kernel.
  bool canStayUnformed(Operation *op, const Span &span) const {
    // A plain difference is exact where it cancels. With a weight on each term it would not be.
    auto isFixed = [](const auto &term) { return row::scalarConstant(term.second).has_value(); };
    if (span.size() > maxTerms || (span.size() > 1 && llvm::all_of(span, isFixed)))
      return false;
    return llvm::all_of(op->getUsers(), [&](Operation *user) {
      auto dot = dyn_cast<row::DotOp>(user);
      if (!dot && linearOperands(user).empty())
        return false;
      bool isNorm = dot && dot.getLhs() == dot.getRhs();
      return span.size() == 1 || (!isNorm && depths.lookup(user) == depths.lookup(op));
    });
  }

  Span spanOf(Value rows) {
    Span span = spans.lookup(rows);
    if (span.empty())
      span[rows] = Expr::constant(builder, 1);
    return span;
  }

  Span combine(row::MapOp op) {
    Span sum;
    auto add = [&](Value rows, Expr factor) {
      for (auto [base, weight] : spanOf(rows)) {
        Value &total = sum[base];
        total = total ? expr(total) + times(factor, expr(weight)) : times(factor, expr(weight));
      }
    };
    OperandRange in = op.getInputs();
    if (op.getFunction() == Function::Mul) {
      Value rows = linearOperands(op).front();
      add(rows, expr(rows == in[0] ? in[1] : in[0]));
      return sum;
    }
    if (in.size() == 2)
      add(in.front(), Expr::constant(builder, 1));
    add(in.back(), Expr::constant(builder, op.getFunction() == Function::Add ? 1 : -1));
    return sum;
  }

  /// A weight may be what keeps a row's square in range, unless the program squares the row itself.
  bool mayOverflow(const Span &span) const {
    return llvm::any_of(span, [&](const auto &term) {
      return row::scalarConstant(term.second) != 1.0F && !measured.contains(term.first);
    });
  }

  Value innerProduct(const Span &lhs, const Span &rhs) {
    if ((lhs.size() > 1 && rhs.size() > 1) || (mayOverflow(lhs) && mayOverflow(rhs)))
      return expr(form(lhs)).dot(form(rhs));
    Value sum;
    for (auto [a, aWeight] : lhs)
      for (auto [b, bWeight] : rhs)
        addTerm(sum, expr(aWeight), times(expr(bWeight), expr(a).dot(b)));
    return sum;
  }

  Value form(const Span &span) {
    Value sum;
    for (auto [base, weight] : span)
      addTerm(sum, expr(weight), expr(base));
    return sum;
  }

  void addTerm(Value &sum, Expr weight, Expr term) {
    if (sum && row::scalarConstant(weight) == -1.0F)
      sum = expr(sum) - term;
    else
      sum = sum ? expr(sum) + times(weight, term) : times(weight, term);
  }

  static Expr times(Expr a, Expr b) {
    std::optional<float> x = row::scalarConstant(a), y = row::scalarConstant(b);
    return x && y ? a.lift(*x * *y) : x == 1.0F ? b : y == 1.0F ? a : a * b;
  }

  Expr expr(Value value) { return {builder, value}; }

  ImplicitLocOpBuilder builder;
  DenseMap<Operation *, unsigned> depths;
  DenseMap<Value, Span> spans;
  /// Rows whose norm has been taken.
  DenseSet<Value> measured;
};

struct CollapseSpans : impl::CollapseSpansBase<CollapseSpans> {
  void runOnOperation() override {
    for (PhaseOp phase : getOperation().getOps<PhaseOp>()) {
      SpanCollapser collapser(phase);
      for (Operation &op : *phase.getBody())
        collapser.visit(&op);
    }
  }
};

} // namespace
} // namespace loop
