// The syntax tree.
#pragma once

#include "lang/Source.h"

#include <memory>
#include <variant>

namespace loop::lang {

/// Its text is empty where the source leaves it out.
struct Identifier {
  std::string text;
  Span span;
};

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

struct Argument {
  Identifier name; ///< Without one, its span is the value's.
  ExprPtr value;
};

/// Operands that the source leaves out are null.
enum class ExprKind {
  Literal,
  Name,
  Unary,         ///< `name` is the operator.
  Binary,        ///< Likewise.
  Choice,        ///< (condition, then, else)
  List,          ///< (items...)
  Comprehension, ///< (item, list, filter), with `name` taking each value of the list.
  Repeat,        ///< (count, item)
  Call,          ///< (callee), with `arguments`.
  Member,        ///< (object), and `name`.
  LoopMap,       ///< (value, state), both names.
  Index,         ///< (object, subscripts...). The last three kinds occur only as subscripts.
  Slice,         ///< (low, high)
  NewAxis,
  Ellipsis,
};

struct Expr {
  ExprKind kind = ExprKind::Literal;
  Span span;
  Identifier name;
  std::variant<int64_t, double, std::string> literal;
  std::vector<ExprPtr> operands;
  std::vector<Argument> arguments;
};

/// A parameter of a function or module, or a size of a solver.
struct Formal {
  Identifier name, annotation;
  ExprPtr fallback;
};

enum class StmtKind {
  Import, ///< `name` is the dotted path.
  Module,
  Solver, ///< `annotation` names the parent, and `arguments` go to it.
  Function,
  Return,
  Require, ///< `extras` holds the message.
  Let,
  Parameter, ///< `keyword` is param, unit or buffer.
  Option,
  State,
  Input, ///< `keyword` is input or target, and `extras` holds the shape.
  Geometry,
  Iterate,    ///< `value` is the cap, and `keyword` is iterate or flow.
  Repeat,     ///< `value` is the count, and `extras` may hold how many rounds have a gradient.
  Truncation, ///< `value` is how many iterations have a gradient.
  Restarts, ///< `value` is their number, `annotation` the rule, and `extras` holds what it judges.
  Assign,
  Step, ///< `keyword` is inject, block or damp.
  Halt,
  Readout,
  Metric,
  Train,
  Loss,
  Setting,   ///< `keyword` says which. For segments, `extras` holds the most that may run.
  Optimizer, ///< `extras` holds what follows `for`.
};

struct Stmt {
  StmtKind kind = StmtKind::Let;
  Identifier keyword; ///< The first word.
  Identifier name, annotation;
  ExprPtr value;
  ExprPtr condition; ///< From a trailing `if`.
  std::vector<ExprPtr> extras;
  std::vector<Argument> arguments;
  std::vector<Formal> formals;
  std::vector<Stmt> body;
};

/// Whether a statement gives its name a meaning. A step does so unless the name is a state's, and
/// `readout z = z` only publishes a name that has one.
bool declaresName(const Stmt &stmt);

/// An expression that the source implies at `name`'s place.
ExprPtr makeExpr(ExprKind kind, const Identifier &name, std::vector<ExprPtr> operands = {});

std::vector<std::string> formalsOf(const Stmt &definition);

} // namespace loop::lang
