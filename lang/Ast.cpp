#include "lang/Ast.h"

namespace loop::lang {

bool declaresName(const Stmt &stmt) {
  switch (stmt.kind) {
  case StmtKind::Function:
  case StmtKind::Let:
  case StmtKind::Parameter:
  case StmtKind::Option:
  case StmtKind::State:
  case StmtKind::Input:
  case StmtKind::Step:
    return true;
  case StmtKind::Readout:
  case StmtKind::Metric:
    return stmt.value->kind != ExprKind::Name || stmt.value->name.text != stmt.name.text;
  default:
    return false;
  }
}

ExprPtr makeExpr(ExprKind kind, const Identifier &name, std::vector<ExprPtr> operands) {
  return std::make_shared<Expr>(Expr{kind, name.span, name, {}, std::move(operands), {}});
}

std::vector<std::string> formalsOf(const Stmt &definition) {
  std::vector<std::string> names;
  names.reserve(definition.formals.size());
  for (const Formal &formal : definition.formals)
    names.push_back(formal.name.text);
  return names;
}

} // namespace loop::lang
