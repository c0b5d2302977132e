// Where each statement may stand, and the statements that solvers share with modules and functions.
#include "lang/Evaluator.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace loop::lang {
namespace {

struct Placement {
  std::vector<Context> contexts;
  std::string_view inWords;
};

Placement placementOf(StmtKind kind) {
  using enum Context;
  switch (kind) {
  case StmtKind::Return:
    return {{Function}, "in a function"};
  case StmtKind::Parameter:
    return {{Module, BeforeLoop}, "in a module, or in a solver before its loop"};
  case StmtKind::State:
    return {{Function, Module, BeforeLoop},
            "in a function or a module, or in a solver before its loop"};
  case StmtKind::Repeat:
    return {{Function, Repeat, InLoop}, "in the loop, or in a function"};
  case StmtKind::Truncation:
    return {{AfterLoop}, "just after the closing brace of a loop"};
  case StmtKind::Restarts:
    return {{AfterLoop}, "in a solver, after its loop"};
  case StmtKind::Option:
    return {{Module, BeforeLoop, AfterLoop, Train}, "in a module, or in a solver outside its loop"};
  case StmtKind::Input:
  case StmtKind::Geometry:
    return {{BeforeLoop}, "in a solver, before its loop"};
  case StmtKind::Step:
  case StmtKind::Halt:
    return {{InLoop}, "directly in the 'iterate' or 'flow' block"};
  case StmtKind::Readout:
    return {{BeforeLoop, AfterLoop}, "in a solver, outside 'iterate' and 'train'"};
  case StmtKind::Metric:
    return {{BeforeLoop, AfterLoop, Train}, "in a solver, outside its loop"};
  case StmtKind::Loss:
  case StmtKind::Setting:
  case StmtKind::Optimizer:
    return {{Train}, "in the 'train' block"};
  case StmtKind::Iterate:
  case StmtKind::Train:
    // The layout of a solver has already taken these from its body.
    return {{}, "directly in a solver"};
  default:
    return {{Function, Module, Repeat, BeforeLoop, InLoop, AfterLoop, Train}, ""};
  }
}

StateSlot *stateCalled(const std::string &name, Scope &scope) {
  Binding *binding = scope.find(name);
  auto *state = binding ? std::get_if<StateSlot *>(&binding->meaning) : nullptr;
  return state ? *state : nullptr;
}

Names statesIn(const Scope &scope) {
  Names states;
  for (const Scope *outer = &scope; outer; outer = outer->parent)
    for (const auto &[name, binding] : outer->bindings)
      if (std::holds_alternative<StateSlot *>(binding.meaning))
        states.push_back(name);
  return states;
}

} // namespace

bool Evaluator::admit(const Stmt &stmt, Context context, Scope &scope, Scope &home) {
  const auto &[keyword, span] = stmt.keyword;
  charge(1, span);
  auto [contexts, inWords] = placementOf(stmt.kind);
  if (std::ranges::find(contexts, context) == contexts.end()) {
    if (stmt.kind == StmtKind::Optimizer)
      throw Error(span, "a call can stand alone only as an optimiser {}", inWords)
          .help("keep its result with 'let NAME = ...'");
    throw Error(span, "'{}' belongs {}", keyword, inWords);
  }
  bool holds = !stmt.condition || evaluate(*stmt.condition, scope).truth();
  if (stmt.kind == StmtKind::Input && keyword == "target")
    holds &= training;
  if (!holds && declaresName(stmt) &&
      !(stmt.kind == StmtKind::Step && stateCalled(stmt.name.text, scope)))
    define(home, stmt.name, Binding::Absent{&stmt});
  graph.here = span;
  return holds;
}

void Evaluator::execute(const Stmt &stmt, Context context, Scope &scope, Scope &home) {
  // A function's own bindings have no path: they work on behalf of the caller's.
  std::string path = home.prefix + stmt.name.text;
  bool hasPath = context != Context::Function;
  bool mayInstantiate =
      stmt.kind == StmtKind::Let && (context == Context::Module || context == Context::BeforeLoop);
  Override draws(bindingPath, hasPath ? path : bindingPath);
  bool isTransient = !hasPath && stmt.kind == StmtKind::Let && instancePath.empty();
  Override brief(transient, transient || isTransient);
  Override instances(instancePath, isTransient      ? bindingPath + "." + stmt.name.text
                                   : !hasPath       ? instancePath
                                   : mayInstantiate ? path
                                                    : "");

  switch (stmt.kind) {
  case StmtKind::Function:
    return define(home, stmt.name, Value(Closure{&stmt, &scope}));
  case StmtKind::Require:
    if (!evaluate(*stmt.value, scope).truth())
      throw Error(stmt.value->span, "{}", evaluate(*stmt.extras[0], scope).string()).blameCaller();
    return;
  case StmtKind::Parameter:
    return declareParameter(stmt, scope, home);
  case StmtKind::State:
    return declareState(stmt, hasPath ? path : bindingPath + "." + stmt.name.text, scope, home);
  case StmtKind::Repeat:
    return unroll(stmt, context, scope);
  case StmtKind::Option: {
    double fallback = evaluate(*stmt.value, scope).number();
    if (std::abs(fallback) > std::numeric_limits<float>::max())
      throw Error(stmt.value->span, "an option's default must be finite in f32");
    define(home, stmt.name, Value(graph.leaf(Op::Option, path)));
    options.push_back({{path, fallback}, stmt.name.span, usersLine});
    return;
  }
  default:
    if (stmt.kind == StmtKind::Assign ||
        (stmt.kind == StmtKind::Step && stateCalled(stmt.name.text, scope)))
      return assign(stmt, context, scope);
    return define(home, stmt.name, evaluate(*stmt.value, scope).value);
  }
}

void Evaluator::declareParameter(const Stmt &stmt, Scope &scope, Scope &home) {
  Override initializing(inInitializer, true);
  Tensor initial = graph.floats(evaluate(*stmt.value, scope));
  graph.forbid(~OnSharedDraw, initial, stmt.value->span,
               "a parameter's first value can use only sizes and its own draws");
  bool unit = stmt.keyword.text == "unit";
  if (unit) {
    Geometry().checkWidth(initial, stmt.value->span);
    initial = graph.add(Op::Retract, {initial}, initial.shape, {}, {retractEpsilon});
  }
  graph.here = stmt.name.span;
  define(home, stmt.name, Value(graph.leaf(Op::Parameter, bindingPath, initial.shape)));
  parameters.push_back({{bindingPath, initial.shape, unit, stmt.keyword.text != "buffer"},
                        initial.node,
                        stmt.name.span,
                        usersLine});
}

void Evaluator::declareState(const Stmt &stmt, const std::string &path, Scope &scope, Scope &home) {
  RowType rows = geometry.annotated(stmt.annotation);
  Tensor initial = graph.floats(evaluate(*stmt.value, scope));
  if (rows.kind != RowType::Vector)
    geometry.checkWidth(initial, stmt.value->span);
  if (auto error = geometry.mismatch(initial, rows, stmt.value->span,
                                     text("the first value of '{}'", stmt.name.text)))
    throw *error;
  StateSlot &state = graph.addState(path, initial.as(rows), stmt.name.span, inFunction);
  if (ruleStates)
    ruleStates->insert(&state);
  define(home, stmt.name, &state);
}

void Evaluator::assign(const Stmt &stmt, Context context, Scope &scope) {
  const auto &[name, span] = stmt.name;
  StateSlot *state = stateCalled(name, scope);
  if (!state) {
    Error error(span, "only a state can be assigned, and '{}' is not one", name);
    error.help(text("declare 'state {0} = ...' before the loop, or write 'let {0} = ...'", name));
    if (std::ranges::count(options, name, &Option::name))
      error.help(text("to change its default in a variant, write 'option {} = ...'", name));
    if (Binding *binding = scope.find(name))
      throw error.note(binding->declared, "it is declared here");
    if (context == Context::Train)
      throw error.help("a setting takes no '=': write 'steps 1000', or 'adamw(lr = 1e-3)'");
    throw error.suggest(name, statesIn(scope));
  }
  if (graph.place != Place::InLoop && !(state->local && graph.place == state->born))
    throw Error(span, "the state '{}' can be assigned only while the loop runs", name);
  if (ruleStates && !ruleStates->contains(state))
    throw Error(span, "a gradient rule cannot assign '{}', which is a state from outside it", name);

  Tensor next = graph.floats(evaluate(*stmt.value, scope));
  const Shape &shape = state->initial.shape;
  if (graph.countElements(next.shape) == 1)
    next = graph.broadcast(next.shape == shape ? next : graph.reshape(next, {}), shape);
  if (next.shape != shape)
    throw Error(stmt.value->span, "the state '{}' has shape {}, but this has shape {}", name,
                spell(shape), spell(next.shape))
        .note(state->declared, "its first value sets the shape")
        .help("give it a first value of the full shape, or use broadcast(...) here");
  if (auto error = geometry.mismatch(next, state->rows, stmt.value->span,
                                     text("the next value of '{}'", name)))
    throw error->note(state->declared, text("'{}' is declared so here", name));
  if (assignedStates)
    assignedStates->insert(state);
  if (graph.place == Place::BeforeLoop)
    state->initial = next;
  else
    state->current = next;
}

} // namespace loop::lang
