// Control of gradients, and gradients as values.
#include "lang/Evaluator.h"

namespace loop::lang {
namespace {

Value stopGradient(const Call &call) {
  if (call[0].value.asNumber())
    return call[0].value;
  Tensor x = call.floats(0);
  return call.graph.add(Op::Surrogate, {x}, x.shape).as(x.rows);
}

Value surrogate(const Call &call) {
  Tensor value = call.floats(0), twin = call.floats(1);
  if (value.shape != twin.shape)
    throw Error(call.span, "a value and its twin need one shape, but these are {} and {}",
                spell(value.shape), spell(twin.shape));
  return call.graph.add(Op::Surrogate, {value, twin}, value.shape).as(value.rows);
}

/// Calls the function in argument `index`, which must give floats.
Tensor callWith(const Call &call, size_t index, const Tensor &x) {
  Value result = call.evaluator.call(call[index], {{{x, call.span}, {"", call.span}}}, call.span);
  call.graph.here = call.span;
  return call.graph.floats({result, call[index].span});
}

void checkGradient(const Tensor &gradient, const Tensor &value, Span span) {
  if (gradient.shape != value.shape)
    throw Error(span, "a gradient needs the shape of its value, {}, but this gives {}",
                spell(value.shape), spell(gradient.shape));
}

Value vjp(const Call &call) {
  Graph &graph = call.graph;
  Tensor point = call.floats(1);
  Tensor x = graph.add(Op::Watch, {point}, point.shape).as(point.rows), y = callWith(call, 0, x);
  return call.evaluator.makeFunction("pullback", [=, made = call.span](const Call &pull) {
    if (pull.graph.node(x).place == Place::InLoop && pull.graph.place != Place::InLoop)
      throw Error(pull.span, "a pullback from inside the loop cannot be called after it")
          .note(made, "it is made here");
    Tensor gradient = pull.floats(0);
    checkGradient(gradient, y, pull[0].span);
    // The compiler may find that this cannot be differentiated, and then points here.
    Override blamed(pull.graph.reportedAt,
                    pull.span.isUsers() ? pull.span : pull.evaluator.usersLine);
    return pull.graph.add(Op::Vjp, {x, y, gradient}, x.shape);
  });
}

Value withGradient(const Call &call) {
  Graph &graph = call.graph;
  Tensor value = call.floats(0), incoming = graph.add(Op::Cotangent, {value}, value.shape);
  Override inRule(call.evaluator.ruleStates, std::set<const StateSlot *>());
  Tensor outgoing = callWith(call, 1, incoming);
  checkGradient(outgoing, value, call[1].span);
  // Where autograd would have no gradient at all, a backward phase has zeros.
  Tensor largest = graph.reduce("max", graph.map("abs", {incoming}), {});
  outgoing = graph.map("select", {largest, outgoing, graph.constant(0)});
  return graph.add(Op::WithGradient, {value, incoming, outgoing}, value.shape).as(value.rows);
}

} // namespace

BuiltinTable gradientBuiltins() {
  return {
      {"stop_gradient", {"x"}, stopGradient},
      {"surrogate", {"value", "twin"}, surrogate},
      {"vjp", {"f", "x"}, vjp},
      {"with_gradient", {"value", "rule"}, withGradient},
  };
}

} // namespace loop::lang
