// Inlines calls, and instantiates modules.
#include "lang/Evaluator.h"

#include "lang/Limits.h"

#include <algorithm>

namespace loop::lang {

Value Evaluator::call(const Operand &callee, const std::vector<NamedOperand> &arguments,
                      Span span) {
  charge(1, span);
  Override deeper(callDepth, callDepth + 1);
  if (callDepth > limits::nesting)
    throw Error(span, "calls are nested more than {} deep", limits::nesting)
        .help("every call is inlined, so recursion must end on a compile-time condition");

  if (auto *builtin = callee.value.get<const Builtin *>())
    return (*builtin)->run(Call(*this, (*builtin)->name, (*builtin)->signature, arguments, span));
  if (auto *closure = callee.value.get<Closure>())
    return callClosure(*closure, arguments, span);
  if (callee.value.get<Instance>())
    return call({member(callee, {"apply", callee.span}), callee.span}, arguments, span);
  if (!callee.value.get<List>())
    throw Error(callee.span, "cannot call {}", describe(callee.value));

  if (arguments.empty())
    throw Error(span, "calling a list needs a value to pass through its items");
  std::vector<NamedOperand> threaded = arguments;
  for (const Operand &item : callee.items())
    threaded.front().value = call(item, threaded, span);
  return threaded.front().value;
}

Value Evaluator::makeFunction(std::string name, std::function<Value(const Call &)> run) {
  return &madeFunctions.emplace_back(std::move(name), Names{"x"}, std::move(run));
}

Value Evaluator::callClosure(const Closure &closure, const std::vector<NamedOperand> &arguments,
                             Span span) {
  const Stmt &definition = *closure.definition;
  const std::string &name = definition.name.text;
  bool isModule = definition.kind == StmtKind::Module;
  auto isStored = [](const Stmt &stmt) {
    return stmt.kind == StmtKind::Parameter || stmt.kind == StmtKind::Option;
  };
  bool stores = isModule && std::ranges::any_of(definition.body, isStored);
  if (isModule && (instancePath.empty() || (stores && transient)))
    throw Error(span, "the module '{}' can be instantiated only in a 'let' before the loop", name)
        .help(text("write 'let NAME = {}(...)' there, and call NAME here", name));
  if (isModule && !instancePaths.insert(instancePath).second && (stores || !inFunction))
    throw Error(span, "two instances would both be named '{}'", instancePath)
        .help("give each its own 'let', or put them in a list");

  Names formals = formalsOf(definition);
  auto matches = matchArguments(labelsOf(arguments), formals, formals.size(), name);
  for (size_t i = 0; i < formals.size(); ++i) {
    const Formal &formal = definition.formals[i];
    if (matches[i])
      checkAnnotation(formal.annotation, arguments[*matches[i]], name, formals[i]);
    else if (!formal.fallback)
      throw missingArgument(span, name, formals[i]).note(formal.name.span, "it is declared here");
  }

  // The prelude's functions are as good as builtins, so their work is reported at the call.
  bool entersPrelude = !graph.reportedAt && loader.isInPrelude(definition.name.span);
  Override reported(graph.reportedAt, entersPrelude ? span : graph.reportedAt);
  Override caller(usersLine, span.isUsers() ? span : usersLine);
  try {
    Scope &scope = newScope(closure.scope);
    for (size_t i = 0; i < formals.size(); ++i) {
      const Formal &formal = definition.formals[i];
      if (matches[i]) {
        define(scope, formal.name, arguments[*matches[i]].value);
        continue;
      }
      Operand fallback{evaluateItem(*formal.fallback, scope, formals[i]), formal.fallback->span};
      checkAnnotation(formal.annotation, fallback, name, formals[i]);
      define(scope, formal.name, fallback.value);
    }
    return isModule ? instantiate(definition, scope) : runFunction(definition, scope);
  } catch (Error &error) {
    error.reachedFrom(span, text("in this call of '{}'", name));
    throw;
  }
}

Value Evaluator::runFunction(const Stmt &function, Scope &scope) {
  Override inside(inFunction, true);
  for (const Stmt &stmt : function.body) {
    if (!admit(stmt, Context::Function, scope, scope))
      continue;
    if (stmt.kind == StmtKind::Return) {
      Operand result = evaluate(*stmt.value, scope);
      checkAnnotation(function.annotation, result, function.name.text, "");
      return result.value;
    }
    execute(stmt, Context::Function, scope, scope);
  }
  throw Error(function.name.span, "'{}' ends without a result", function.name.text)
      .help("end it with 'return VALUE'");
}

Value Evaluator::instantiate(const Stmt &module, Scope &scope) {
  scope.prefix = instancePath + ".";
  for (const Stmt &stmt : module.body)
    if (admit(stmt, Context::Module, scope, scope))
      execute(stmt, Context::Module, scope, scope);
  return Instance{&module, &scope};
}

/// Checks the argument for `formal`, or the result if that is empty.
void Evaluator::checkAnnotation(const Identifier &annotation, const Operand &operand,
                                const std::string &function, const std::string &formal) {
  RowType wanted = geometry.annotated(annotation);
  if (wanted.kind == RowType::Vector)
    return;
  Tensor x = graph.floats(operand);
  // A function may work on any sphere, such as the unit one inside a solver with another radius.
  if (x.rows.kind == wanted.kind)
    return;
  std::string what =
      formal.empty() ? text("the result of '{}'", function) : describeArgument(function, formal);
  throw geometry.mismatch(x, wanted, operand.span, what)
      ->note(annotation.span, "it is declared so here");
}

} // namespace loop::lang
