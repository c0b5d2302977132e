// Elementwise functions, reductions and products.
#include "lang/Evaluator.h"
#include "lang/Limits.h"
#include "lang/Operators.h"

#include <cmath>

namespace loop::lang {
namespace {

const std::pair<const char *, double (*)(double)> elementwise[] = {
    {"exp", [](double x) { return std::exp(x); }},
    {"expm1", [](double x) { return std::expm1(x); }},
    {"log", [](double x) { return std::log(x); }},
    {"log1p", [](double x) { return std::log1p(x); }},
    {"sqrt", [](double x) { return std::sqrt(x); }},
    {"rsqrt", [](double x) { return 1 / std::sqrt(x); }},
    {"sin", [](double x) { return std::sin(x); }},
    {"cos", [](double x) { return std::cos(x); }},
    {"acos", [](double x) { return std::acos(x); }},
    {"tanh", [](double x) { return std::tanh(x); }},
    {"erf", [](double x) { return std::erf(x); }},
    {"sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }},
};

/// Argument 0, made whole by `rounding`.
int64_t toInteger(const Call &call, double (*rounding)(double)) {
  if (call[0].value.get<int64_t>())
    return call[0].integer();
  double whole = rounding(call[0].number());
  if (std::abs(whole) >= 0x1p63)
    throw Error(call.span, "this integer does not fit in 64 bits");
  return static_cast<int64_t>(whole);
}

Value round(const Call &call) { return toInteger(call, std::nearbyint); }

Value floor(const Call &call) {
  if (call[0].value.asNumber())
    return toInteger(call, std::floor);
  return call.graph.map("floor", {call.floats(0)});
}

Value abs(const Call &call) {
  if (auto number = call[0].value.asNumber())
    return *number < 0 ? applyUnary(call.graph, "-", call[0]) : call[0].value;
  return call.graph.map("abs", {call.floats(0)});
}

Value atan2(const Call &call) {
  if (call[0].value.asNumber() && call[1].value.asNumber())
    return std::atan2(call[0].number(), call[1].number());
  return call.graph.map("atan2", {call.floats(0), call.floats(1)});
}

/// `function` is max or min.
Value extreme(Graph &graph, const std::string &function, const Operand &a, const Operand &b) {
  if (a.value.asNumber() && b.value.asNumber())
    return (a.number() < b.number()) == (function == "max") ? b.value : a.value;
  return graph.map(function, {graph.floats(a), graph.floats(b)});
}

Value maximum(const Call &call) { return extreme(call.graph, "max", call[0], call[1]); }
Value minimum(const Call &call) { return extreme(call.graph, "min", call[0], call[1]); }

Value where(const Call &call) {
  if (call[0].value.asNumber() && call[1].value.asNumber() && call[2].value.asNumber())
    return call[call[0].number() != 0 ? 1 : 2].value;
  Tensor condition = call.floats(0), a = call.floats(1), b = call.floats(2);
  Tensor result = call.graph.map("select", {condition, a, b});
  bool wholeRows =
      condition.width() == 1 && (a.width() == b.width() || a.rows.kind != RowType::Point);
  return wholeRows && a.rows == b.rows ? result.as(a.rows) : result;
}

Value reduceList(const Call &call) {
  const std::string &function = call.callee;
  if (call.has(1))
    throw Error(call[1].span, "a list has no axes").help("make a tensor of it with tensor(...)");
  call.evaluator.chargeFor(call[0]);
  std::vector<Operand> items = call[0].items();
  if (items.empty() && function == "sum")
    return int64_t{0};
  if (items.empty())
    throw Error(call[0].span, "an empty list has no {}", function);
  Operand result = items.front();
  for (size_t i = 1; i < items.size(); ++i)
    result.value = function == "max" || function == "min"
                       ? extreme(call.graph, function, result, items[i])
                       : applyBinary(call.graph, "+", result, items[i]);
  if (function == "mean")
    return applyBinary(call.graph, "/", result, {static_cast<int64_t>(items.size()), call.span});
  return result.value;
}

/// The callee is sum, mean, max or min.
Value reduce(const Call &call) {
  if (call[0].value.get<List>())
    return reduceList(call);
  Graph &graph = call.graph;
  Tensor x = call.floats(0);
  Shape shape;
  if (call.has(1)) {
    shape = x.shape;
    for (const Operand &axis : call[1].value.get<List>() ? call[1].items() : std::vector{call[1]})
      shape[axis.axisOf(x)] = 1;
  }
  if (call.callee == "min")
    return graph.map("neg", {graph.reduce("max", graph.map("neg", {x}), shape)});
  if (call.callee != "mean")
    return graph.reduce(call.callee, x, shape);
  int64_t count = graph.countElements(x.shape) / graph.countElements(shape);
  return graph.map("div",
                   {graph.reduce("sum", x, shape), graph.constant(static_cast<double>(count))});
}

Value dot(const Call &call) {
  Tensor a = call.floats(0);
  return call.graph.dot(a, call.floats(1));
}

Value matmul(const Call &call) {
  Graph &graph = call.graph;
  Tensor a = call.floats(0), b = call.floats(1);
  if (a.shape.empty() || b.rank() != 2 || a.width() != b.shape[0]) {
    Error error(call.span, "matmul needs shapes [..., k] and [k, n], but these are {} and {}",
                spell(a.shape), spell(b.shape));
    if (b.rank() == 2 && a.width() == b.width())
      error.help("the matrix may need to be transposed");
    throw error;
  }
  int64_t rows = graph.countElements(a.shape) / a.width();
  Tensor product =
      graph.add(Op::Matmul, {graph.reshape(a, {rows, a.width()}), b}, {rows, b.width()});
  return graph.reshape(product, withWidth(a.shape, b.width()));
}

Value attention(const Call &call) {
  Tensor q = call.floats(0), k = call.floats(1), v = call.floats(2);
  if (q.rank() != 3 || k.rank() != 3 || k.shape != v.shape || q.shape[1] != k.shape[1] ||
      q.width() != k.width())
    throw Error(call.span,
                "attention needs q of shape [t, heads, h] and k and v of shape [s, heads, h], but "
                "these are {}, {} and {}",
                spell(q.shape), spell(k.shape), spell(v.shape));
  if (q.width() > limits::headWidth)
    throw Error(call.span, "a head can be at most {} wide, but these are {}", limits::headWidth,
                q.width())
        .help("split the rows into more heads");
  double scale = call.has(3) ? call[3].number() : 1 / std::sqrt(static_cast<double>(q.width()));
  double rate = call.has(5) ? call[5].number() : 0;
  if (rate < 0 || rate >= 1)
    throw Error(call[5].span, "a dropout rate must be at least 0 and below 1");

  Graph &graph = call.graph;
  int64_t queries = q.shape[0], keys = k.shape[0];
  std::vector<Tensor> operands = {q, k, v};
  bool masked = call.has(4) && call[4].value.asNumber().value_or(0) == 0;
  if (masked) {
    graph.here = call[4].span;
    Tensor mask = graph.broadcast(call.floats(4), {queries, keys});
    operands.push_back(graph.add(Op::Transpose, {mask}, {keys, queries}, {}, {}, {1, 0}));
    graph.here = call.span;
  }
  if (!call.evaluator.training)
    rate = 0;
  if (rate > 0)
    operands.push_back(draw(call.evaluator, Op::Uniform, {q.shape[1], keys, queries}, "iteration"));
  return graph.add(Op::Attention, operands, q.shape, {}, {scale, rate}, {masked});
}

} // namespace

BuiltinTable mathBuiltins() {
  BuiltinTable table = {
      {"round", {"x"}, round},
      {"floor", {"x"}, floor},
      {"abs", {"x"}, abs},
      {"atan2", {"y", "x"}, atan2},
      {"maximum", {"a", "b"}, maximum},
      {"minimum", {"a", "b"}, minimum},
      {"where", {"condition", "a", "b"}, where},
      {"sum", {"x", "axis="}, reduce},
      {"mean", {"x", "axis="}, reduce},
      {"max", {"x", "axis="}, reduce},
      {"min", {"x", "axis="}, reduce},
      {"dot", {"a", "b"}, dot},
      {"matmul", {"a", "b"}, matmul},
      {"attention", {"q", "k", "v", "scale?", "mask=", "dropout="}, attention},
  };
  for (auto [name, fold] : elementwise)
    table.push_back({name, {"x"}, [fold](const Call &call) -> Value {
                       if (auto number = call[0].value.asNumber())
                         return checkedNumber(fold(*number), call.span);
                       return call.graph.map(call.callee, {call.floats(0)});
                     }});
  return table;
}

} // namespace loop::lang
