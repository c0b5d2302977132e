#include "lang/Operators.h"

#include <algorithm>
#include <cmath>

namespace loop::lang {
namespace {

constexpr int maxMultipliedPower = 64;

bool equal(const Value &a, const Value &b, Span span) {
  if (a.get<int64_t>() && b.get<int64_t>())
    return *a.get<int64_t>() == *b.get<int64_t>();
  if (a.asNumber() && b.asNumber())
    return a.asNumber() == b.asNumber();
  if (a.get<std::string>() && b.get<std::string>())
    return *a.get<std::string>() == *b.get<std::string>();
  if (a.get<List>() && b.get<List>())
    return std::ranges::equal(a.get<List>()->items(), b.get<List>()->items(),
                              [&](const Value &x, const Value &y) { return equal(x, y, span); });
  throw Error(span, "cannot compare {} with {}", describe(a), describe(b));
}

/// Empty on overflow.
std::optional<int64_t> integerArithmetic(std::string_view op, int64_t a, int64_t b) {
  int64_t result = 1;
  bool overflow = false;
  if (op == "+") {
    overflow = __builtin_add_overflow(a, b, &result);
  } else if (op == "-") {
    overflow = __builtin_sub_overflow(a, b, &result);
  } else if (op == "*") {
    overflow = __builtin_mul_overflow(a, b, &result);
  } else if (op == "**") {
    for (; b > 0 && !overflow; b /= 2)
      overflow = (b % 2 && __builtin_mul_overflow(result, a, &result)) ||
                 (b > 1 && __builtin_mul_overflow(a, a, &a));
  } else if (b == -1) {
    return op == "%" ? 0 : integerArithmetic("-", 0, a);
  } else {
    // The quotient rounds down, so the remainder has the divisor's sign.
    bool adjust = a % b != 0 && (a < 0) != (b < 0);
    result = op == "%" ? a % b + adjust * b : a / b - adjust;
  }
  return overflow ? std::nullopt : std::optional(result);
}

double floatArithmetic(std::string_view op, double a, double b) {
  if (op == "+")
    return a + b;
  if (op == "-")
    return a - b;
  if (op == "*")
    return a * b;
  if (op == "/")
    return a / b;
  if (op == "**")
    return std::pow(a, b);
  return op == "//" ? std::floor(a / b) : a - b * std::floor(a / b);
}

Value staticBinary(std::string_view op, const Operand &a, const Operand &b, Span span) {
  if (op == "and" || op == "or")
    return op == "and" ? a.truth() && b.truth() : a.truth() || b.truth();
  if (op == "==" || op == "!=")
    return equal(a.value, b.value, span) == (op == "==");
  if (op == "+" && a.value.get<List>() && b.value.get<List>()) {
    std::vector<Value> items = a.value.get<List>()->items();
    std::ranges::copy(b.value.get<List>()->items(), std::back_inserter(items));
    return List(std::move(items), span);
  }
  if (!a.value.asNumber() || !b.value.asNumber())
    throw Error(span, "'{}' does not apply to {} and {}", op, describe(a.value), describe(b.value));

  double x = a.number(), y = b.number();
  if (op == "<" || op == "<=")
    return op == "<" ? x < y : x <= y;
  if (y == 0 && (op == "/" || op == "//" || op == "%"))
    throw Error(span, "division by zero");
  bool integral = !a.value.get<double>() && !b.value.get<double>();
  if (!integral || op == "/" || (op == "**" && y < 0))
    return checkedNumber(floatArithmetic(op, x, y), span);
  auto whole = [](const Operand &x) { return x.value.get<bool>() ? x.truth() : x.integer(); };
  if (auto result = integerArithmetic(op, whole(a), whole(b)))
    return *result;
  throw Error(span, "this integer does not fit in 64 bits").help("make an operand a float");
}

Tensor multipliedPower(Graph &graph, const Tensor &x, int exponent) {
  if (exponent < 0)
    return graph.map("div", {graph.constant(1), multipliedPower(graph, x, -exponent)});
  if (exponent < 2)
    return exponent == 0 ? graph.constant(1, x.shape) : x;
  Tensor root = multipliedPower(graph, x, exponent / 2);
  Tensor square = graph.map("mul", {root, root});
  return exponent % 2 ? graph.map("mul", {square, x}) : square;
}

Tensor power(Graph &graph, const Tensor &x, const Operand &exponent) {
  auto known = exponent.value.asNumber();
  if (known == 0.5)
    return graph.map("sqrt", {x});
  if (known && std::abs(*known) <= maxMultipliedPower && *known == std::floor(*known))
    return multipliedPower(graph, x, static_cast<int>(*known));
  // Zero is set apart, since its logarithm would make the gradient NaN.
  Tensor y = graph.floats(exponent), zero = graph.constant(0), one = graph.constant(1);
  Tensor vanishes = graph.map("mul", {graph.map("eq", {x, zero}), graph.map("le", {zero, y})});
  Tensor logarithm = graph.map("log", {graph.map("select", {vanishes, one, x})});
  return graph.map("select", {vanishes, graph.map("eq", {y, zero}),
                              graph.map("exp", {graph.map("mul", {y, logarithm})})});
}

/// Tangents are closed under sums, differences, and scaling by one number a row.
bool givesTangent(std::string_view op, const Tensor &a, const Tensor &b) {
  auto isTangent = [](const Tensor &x) { return x.rows.kind == RowType::Tangent; };
  if (op == "+" || op == "-")
    return isTangent(a) && isTangent(b);
  if ((op == "*" || op == "/") && isTangent(a) && b.width() == 1)
    return true;
  return op == "*" && isTangent(b) && a.width() == 1;
}

Tensor tensorBinary(Graph &graph, std::string_view op, const Operand &left, const Operand &right) {
  static const std::map<std::string_view, std::string> functions = {
      {"+", "add"}, {"-", "sub"}, {"*", "mul"}, {"/", "div"},   {"<", "lt"},
      {"<=", "le"}, {"==", "eq"}, {"!=", "ne"}, {"and", "mul"}, {"or", "max"}};
  Tensor a = graph.floats(left);
  if (op == "**")
    return power(graph, a, right);
  Tensor b = graph.floats(right);
  if (op == "//" || op == "%") {
    Tensor quotient = graph.map("floor", {graph.map("div", {a, b})});
    return op == "//" ? quotient : graph.map("sub", {a, graph.map("mul", {b, quotient})});
  }
  Tensor result = graph.map(functions.at(op), {a, b});
  return givesTangent(op, a, b) ? result.as({RowType::Tangent}) : result;
}

} // namespace

double checkedNumber(double result, Span span) {
  if (std::isnan(result))
    throw Error(span, "the result is not a number");
  return result;
}

Value applyUnary(Graph &graph, std::string_view op, const Operand &x) {
  if (!x.value.get<Tensor>()) {
    if (op == "not")
      return !x.truth();
    if (x.value.get<int64_t>())
      return staticBinary("-", {int64_t{0}, x.span}, x, graph.here);
    return -x.number();
  }
  Tensor tensor = graph.floats(x);
  if (op == "not")
    return graph.map("sub", {graph.constant(1), tensor});
  return graph.map("neg", {tensor}).as(tensor.rows);
}

Value applyBinary(Graph &graph, std::string_view op, const Operand &a, const Operand &b) {
  if (op == ">" || op == ">=")
    return applyBinary(graph, op == ">" ? "<" : "<=", b, a);
  if (op == "in")
    return std::ranges::any_of(
        b.items(), [&](const Operand &item) { return equal(a.value, item.value, graph.here); });
  if (a.value.get<Tensor>() || b.value.get<Tensor>())
    return tensorBinary(graph, op, a, b);
  return staticBinary(op, a, b, graph.here);
}

} // namespace loop::lang
