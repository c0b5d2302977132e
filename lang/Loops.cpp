// Inner loops, which are unrolled, and the main loop seen as a function.
#include "lang/Evaluator.h"

#include <algorithm>

namespace loop::lang {

void Evaluator::unroll(const Stmt &repeat, Context context, Scope &scope) {
  int64_t count = evaluate(*repeat.value, scope).integerAtLeast(0);
  int64_t withGradient =
      repeat.extras.empty() ? count
                            : std::min(count, evaluate(*repeat.extras[0], scope).integerAtLeast(0));
  charge(count, repeat.value->span);
  auto run = [&](int64_t rounds) {
    for (int64_t round = 0; round < rounds; ++round) {
      Scope &own = newScope(&scope);
      for (const Stmt &stmt : repeat.body)
        if (admit(stmt, Context::Repeat, own, own))
          execute(stmt, context, own, own);
    }
  };

  std::set<StateSlot *> assigned;
  {
    Override recording(assignedStates, &assigned);
    run(count - withGradient);
  }
  graph.here = repeat.keyword.span;
  // In the order of the states, so that the graph is the same on every run.
  for (size_t i = 0; !assigned.empty() && i < graph.states.size(); ++i) {
    if (StateSlot &state = graph.states[i]; assigned.contains(&state)) {
      Tensor &value = state.at(graph.place);
      value = graph.add(Op::Surrogate, {value}, value.shape, "truncation").as(value.rows);
    }
  }
  if (assignedStates)
    assignedStates->merge(assigned);
  run(withGradient);
}

Value Evaluator::evaluateLoopMap(const Expr &expr, Scope &scope) {
  const Identifier &result = expr.operands[0]->name, &start = expr.operands[1]->name;
  if (graph.place != Place::AfterLoop)
    throw Error(expr.span, "'{}' can stand only after the loop", expr.span.text());
  auto meaningOf = [&](const Identifier &name) {
    Binding *binding = scope.find(name.text);
    if (!binding)
      throw unknownName(name, scope);
    return &binding->meaning;
  };
  auto *state = std::get_if<StateSlot *>(meaningOf(start));
  if (!state)
    throw Error(start.span, "'{}' is not a state", start.text);

  std::optional<Tensor> x;
  if (auto *next = std::get_if<StateSlot *>(meaningOf(result)))
    x = (*next)->current;
  else if (auto *value = std::get_if<Value>(meaningOf(result)); value && value->get<Tensor>())
    x = *value->get<Tensor>();
  if (!x || graph.node(*x).place != Place::InLoop)
    throw Error(result.span, "'{}' is not a tensor that the loop computes", result.text);

  return makeFunction(std::string(expr.span.text()), [this, x = *x, state = *state, &result,
                                                      &start](const Call &call) {
    Tensor argument = call.floats(0);
    if (argument.shape != state->initial.shape)
      throw Error(call[0].span, "the state '{}' has shape {}, but this has shape {}", start.text,
                  spell(state->initial.shape), spell(argument.shape));
    if (auto error = geometry.mismatch(argument, state->rows, call[0].span,
                                       text("the argument of '{}'", call.callee)))
      throw *error;
    std::optional<Tensor> again = graph.rerun(x, *state, argument);
    if (!again)
      throw Error(result.span, "'{}' does not depend on '{}'", result.text, start.text);
    return *again;
  });
}

} // namespace loop::lang
