// Lists, and the ways between static values and tensors.
#include "lang/Evaluator.h"

#include <numeric>

namespace loop::lang {
namespace {

Value shape(const Call &call) {
  Shape sizes = call[0].value.asNumber() ? Shape{} : call[0].tensor().shape;
  return List({sizes.begin(), sizes.end()}, call.span);
}

Value len(const Call &call) {
  if (auto *list = call[0].value.get<List>())
    return static_cast<int64_t>(list->items().size());
  auto *x = call[0].value.get<Tensor>();
  if (!x || x->shape.empty())
    throw call[0].mismatch("a list or a tensor with an axis");
  return x->shape.front();
}

Value range(const Call &call) {
  int64_t start = call.has(1) ? call[0].integer() : 0, stop = call[call.has(1)].integer();
  std::vector<Value> items;
  int64_t count = 0;
  if (stop > start && __builtin_sub_overflow(stop, start, &count))
    count = INT64_MAX;
  call.evaluator.charge(count, call.span);
  for (int64_t i = start; i < stop; ++i)
    items.emplace_back(i);
  return List(std::move(items), call.span);
}

Value fold(const Call &call) {
  Operand result = call[1];
  for (const Operand &item : call[2].items())
    result.value = call.evaluator.call(
        call[0], {{result, {"", result.span}}, {item, {"", item.span}}}, call.span);
  return result.value;
}

Value full(const Call &call) {
  Shape shape = call[0].integers();
  if (auto number = call[1].value.asNumber())
    return call.graph.constant(*number, shape);
  return call.graph.broadcast(call.graph.scalar(call[1], "the value"), shape);
}

Value arange(const Call &call) {
  int64_t count = call[0].integerAtLeast(1);
  call.evaluator.charge(count, call.span);
  std::vector<double> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return call.graph.add(Op::Constant, {}, {count}, {}, std::move(numbers));
}

/// Appends the numbers in nested lists, and returns their shape.
Shape flatten(const Operand &nested, std::vector<double> &numbers) {
  if (!nested.value.get<List>()) {
    numbers.push_back(nested.number());
    return {};
  }
  std::vector<Operand> items = nested.items();
  Shape shape;
  for (const Operand &item : items) {
    Shape own = flatten(item, numbers);
    if (&item != items.data() && own != shape)
      throw Error(nested.span, "the items of this list have different shapes, {} and {}",
                  spell(shape), spell(own));
    shape = std::move(own);
  }
  shape.insert(shape.begin(), std::ssize(items));
  return shape;
}

Value tensor(const Call &call) {
  call.evaluator.chargeFor(call[0]);
  std::vector<double> numbers;
  Shape shape = flatten(call[0], numbers);
  return call.graph.add(Op::Constant, {}, shape, {}, std::move(numbers));
}

Value toFloat(const Call &call) {
  if (auto number = call[0].value.asNumber())
    return *number;
  const Tensor &x = call[0].tensor();
  return x.element == Element::Float ? x : call.graph.add(Op::ToFloat, {x}, x.shape);
}

} // namespace

BuiltinTable listBuiltins() {
  return {
      {"shape", {"x"}, shape},
      {"len", {"x"}, len},
      {"range", {"start", "stop?"}, range},
      {"fold", {"f", "init", "list"}, fold},
      {"full", {"dims", "value"}, full},
      {"arange", {"n"}, arange},
      {"tensor", {"list"}, tensor},
      {"float", {"x"}, toFloat},
  };
}

} // namespace loop::lang
