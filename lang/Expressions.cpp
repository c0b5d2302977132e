// Evaluates each kind of expression.
#include "lang/Evaluator.h"

#include "lang/Limits.h"
#include "lang/Operators.h"

namespace loop::lang {

Operand Evaluator::evaluate(const Expr &expr, Scope &scope) {
  charge(1, expr.span);
  Override deeper(evaluationDepth, evaluationDepth + 1);
  if (evaluationDepth > limits::evaluationDepth)
    throw Error(expr.span, "with the calls around it, this is nested more than {} levels deep",
                limits::evaluationDepth);
  Operand result{compute(expr, scope), expr.span};
  graph.here = expr.span;
  return result;
}

std::vector<NamedOperand> Evaluator::evaluate(const std::vector<Argument> &arguments,
                                              Scope &scope) {
  std::vector<NamedOperand> operands;
  operands.reserve(arguments.size());
  for (const Argument &argument : arguments)
    operands.push_back({evaluate(*argument.value, scope), argument.name});
  return operands;
}

Value Evaluator::compute(const Expr &expr, Scope &scope) {
  switch (expr.kind) {
  case ExprKind::Name:
    return lookup(expr.name, scope);
  case ExprKind::Unary: {
    Operand x = evaluate(*expr.operands[0], scope);
    graph.here = expr.span;
    return applyUnary(graph, expr.name.text, x);
  }
  case ExprKind::Binary:
    return evaluateBinary(expr, scope);
  case ExprKind::Choice:
    return evaluate(*expr.operands[evaluate(*expr.operands[0], scope).truth() ? 1 : 2], scope)
        .value;
  case ExprKind::List:
  case ExprKind::Comprehension:
  case ExprKind::Repeat:
    return evaluateList(expr, scope);
  case ExprKind::Call:
    return evaluateCall(expr, scope);
  case ExprKind::Member:
    return member(evaluate(*expr.operands[0], scope), expr.name);
  case ExprKind::LoopMap:
    return evaluateLoopMap(expr, scope);
  case ExprKind::Index:
    return evaluateIndex(expr, scope);
  default:
    return std::visit([](const auto &literal) { return Value(literal); }, expr.literal);
  }
}

Value Evaluator::evaluateBinary(const Expr &expr, Scope &scope) {
  const std::string &op = expr.name.text;
  Operand a = evaluate(*expr.operands[0], scope);
  if ((op == "and" || op == "or") && !a.value.get<Tensor>() && a.truth() == (op == "or"))
    return a.value;
  Operand b = evaluate(*expr.operands[1], scope);
  chargeFor(a);
  chargeFor(b);
  graph.here = expr.span;
  return applyBinary(graph, op, a, b);
}

/// Evaluates a part of a value, so that a module made there gets `label` added to its path.
Value Evaluator::evaluateItem(const Expr &expr, Scope &scope, const std::string &label) {
  Override path(instancePath, instancePath.empty() ? "" : instancePath + "." + label);
  return evaluate(expr, scope).value;
}

Value Evaluator::evaluateList(const Expr &expr, Scope &scope) {
  std::vector<Value> items;
  auto append = [&](const Expr &item, Scope &where) {
    items.push_back(evaluateItem(item, where, std::to_string(items.size())));
  };
  if (expr.kind == ExprKind::List) {
    for (const ExprPtr &item : expr.operands)
      append(*item, scope);
  } else if (expr.kind == ExprKind::Repeat) {
    int64_t count = evaluate(*expr.operands[0], scope).integerAtLeast(0);
    charge(count, expr.span);
    while (std::ssize(items) < count)
      append(*expr.operands[1], scope);
  } else {
    Scope inner{&scope}; // No expression makes a closure, so nothing can outlive this.
    for (const Operand &source : evaluate(*expr.operands[1], scope).items()) {
      inner.bindings[expr.name.text] = {source.value, expr.name.span};
      if (!expr.operands[2] || evaluate(*expr.operands[2], inner).truth())
        append(*expr.operands[0], inner);
    }
  }
  return List(std::move(items), expr.span);
}

Value Evaluator::evaluateCall(const Expr &expr, Scope &scope) {
  Operand callee = evaluate(*expr.operands[0], scope);
  auto *closure = callee.value.get<Closure>();
  if (!closure || closure->definition->kind != StmtKind::Module)
    return call(callee, evaluate(expr.arguments, scope), expr.span);

  // A module made as an argument of another is named as its member.
  const std::vector<Formal> &formals = closure->definition->formals;
  std::vector<NamedOperand> arguments;
  for (const auto &[name, value] : expr.arguments) {
    bool positional = name.text.empty() && arguments.size() < formals.size();
    const std::string &label = positional ? formals[arguments.size()].name.text : name.text;
    arguments.push_back({{evaluateItem(*value, scope, label), value->span}, name});
  }
  return call(callee, arguments, expr.span);
}

Value Evaluator::evaluateIndex(const Expr &expr, Scope &scope) {
  auto bound = [&](const ExprPtr &given) {
    return given ? std::optional(evaluate(*given, scope)) : std::nullopt;
  };
  Operand object = evaluate(*expr.operands[0], scope);
  std::vector<Subscript> subscripts;
  for (auto item = expr.operands.begin() + 1; item != expr.operands.end(); ++item) {
    Subscript &subscript = subscripts.emplace_back((*item)->kind, (*item)->span);
    if (subscript.kind == ExprKind::Slice) {
      subscript.low = bound((*item)->operands[0]);
      subscript.high = bound((*item)->operands[1]);
    } else if (subscript.kind != ExprKind::NewAxis && subscript.kind != ExprKind::Ellipsis) {
      subscript.low = bound(*item);
    }
  }
  graph.here = expr.span;
  Value result = applySubscripts(graph, object, subscripts);
  if (subscripts.front().kind == ExprKind::Slice)
    chargeFor({result, expr.span});
  return result;
}

Value Evaluator::member(const Operand &object, const Identifier &name) {
  if (object.value.get<List>()) {
    std::vector<Value> members;
    for (const Operand &item : object.items()) {
      charge(1, name.span);
      members.push_back(member(item, name));
    }
    return List(std::move(members), name.span);
  }
  auto *instance = object.value.get<Instance>();
  if (!instance)
    throw Error(name.span, "{} has no members", describe(object.value))
        .help(allBuiltins().contains(name.text)
                  ? text("write {}({})", name.text, object.span.text())
                  : "only an instance of a module has them");
  if (Binding *binding = instance->members->find(name.text))
    return read(*binding, name);
  Names members;
  for (const auto &[known, binding] : instance->members->bindings)
    members.push_back(known);
  throw Error(name.span, "'{}' has no member '{}'", instance->module->name.text, name.text)
      .offer(name.text, members);
}

} // namespace loop::lang
