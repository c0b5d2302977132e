#include "lang/Flow.h"

namespace loop::lang {

void expandFlow(Stmt &loop, const Identifier &time, const Identifier &interval,
                const Identifier &grid) {
  auto word = [&](const char *text) { return Identifier{text, grid.span}; };
  auto binary = [&](const char *op, const ExprPtr &a, const ExprPtr &b) {
    return makeExpr(ExprKind::Binary, word(op), {a, b});
  };
  const ExprPtr times = makeExpr(ExprKind::Name, grid);
  auto timeAt = [&](const ExprPtr &index) {
    return std::make_shared<Expr>(
        Expr{ExprKind::Call, grid.span, {}, {}, {times}, {{word(""), index}}});
  };
  auto line = [&](StmtKind kind, const char *keyword, const Identifier &name, ExprPtr value) {
    Stmt stmt;
    stmt.kind = kind;
    stmt.keyword = {keyword, name.span};
    stmt.name = name;
    stmt.value = std::move(value);
    return stmt;
  };

  const ExprPtr one = std::make_shared<Expr>(Expr{ExprKind::Literal, grid.span, {}, 1, {}, {}});
  const ExprPtr now = makeExpr(ExprKind::Name, word("iteration")), next = binary("+", now, one);
  loop.value = makeExpr(ExprKind::Member, word("count"), {times});
  loop.body.insert(loop.body.begin(),
                   {line(StmtKind::Let, "let", time, timeAt(now)),
                    line(StmtKind::Let, "let", interval,
                         binary("-", timeAt(next), makeExpr(ExprKind::Name, time)))});
  // Under its own keyword, so that a variant's `halt finished` does not replace it.
  loop.body.push_back(
      line(StmtKind::Halt, "flow", word("finished"), binary(">=", next, loop.value)));
}

} // namespace loop::lang
