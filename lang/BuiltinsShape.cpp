// Builtins that rearrange a tensor's elements.
#include "lang/Builtins.h"

#include "lang/Limits.h"

#include <algorithm>

namespace loop::lang {
namespace {

Value reshape(const Call &call) {
  const Tensor &x = call[0].tensor();
  Shape shape = call[1].integers();
  if (std::ranges::count(shape, -1) > 1)
    throw Error(call[1].span, "only one size can be -1");
  if (auto free = std::ranges::find(shape, -1); free != shape.end()) {
    *free = 1;
    int64_t all = call.graph.countElements(x.shape), known = call.graph.countElements(shape);
    if (all % known != 0)
      throw Error(call.span, "cannot reshape {} to {}: {} does not divide {}", spell(x.shape),
                  spell(call[1].value), known, all);
    *free = all / known;
  }
  return call.graph.reshape(x, shape);
}

Value transpose(const Call &call) {
  const Tensor &x = call[0].tensor();
  std::vector<int64_t> reversed, order;
  for (int64_t axis = x.rank(); axis-- > 0;)
    reversed.push_back(axis);
  if (call.has(1)) {
    for (const Operand &axis : call[1].items())
      order.push_back(axis.axisOf(x));
    if (!std::ranges::is_permutation(order, reversed))
      throw Error(call[1].span, "this must list each axis of {} once", spell(x.shape));
  } else {
    order = reversed;
  }
  if (std::ranges::is_sorted(order))
    return x;
  Shape shape;
  for (int64_t axis : order)
    shape.push_back(x.shape[axis]);
  Tensor result = call.graph.add(Op::Transpose, {x}, shape, {}, {}, order);
  return order.back() == x.rank() - 1 ? result.as(x.rows) : result;
}

Value broadcast(const Call &call) {
  return call.graph.broadcast(call.floats(0), call[1].integers());
}

Value pad(const Call &call) {
  // Any amount that is cut short here still makes the result too large.
  auto amount = [&](size_t index) {
    return call.has(index) ? std::min(call[index].integerAtLeast(0), limits::tensorElements) : 0;
  };
  const Tensor &x = call[0].tensor();
  int64_t axis = call[3].axisOf(x);
  return call.graph.window(x, axis, -amount(1), amount(1) + x.shape[axis] + amount(2));
}

Value shift(const Call &call) {
  const Tensor &x = call[0].tensor();
  int64_t axis = call[2].axisOf(x), size = x.shape[axis];
  return call.graph.window(x, axis, -std::clamp(call[1].integer(), -size, size), size);
}

Value split(const Call &call) {
  const Tensor &x = call[0].tensor();
  int64_t count = call[1].integerAtLeast(1);
  int64_t axis = (call.has(2) ? call[2] : Operand{int64_t{-1}, call.span}).axisOf(x);
  if (x.shape[axis] % count != 0)
    throw Error(call.span, "axis {} of {} does not split into {} equal parts", axis, spell(x.shape),
                count);
  int64_t size = x.shape[axis] / count;
  std::vector<Value> parts;
  for (int64_t i = 0; i < count; ++i)
    parts.emplace_back(call.graph.window(x, axis, i * size, size));
  return List(std::move(parts), call.span);
}

Value concat(const Call &call) {
  std::vector<Tensor> parts;
  for (const Operand &item : call[0].items())
    parts.push_back(call.graph.floats(item));
  if (parts.empty())
    throw Error(call[0].span, "there is nothing to concatenate");
  const Tensor &first = parts.front();
  int64_t axis = call[1].axisOf(first), total = 0;
  bool keepsRows = axis + 1 < first.rank() || parts.size() == 1;
  for (const Tensor &part : parts) {
    Shape expected = first.shape;
    if (part.rank() == first.rank())
      expected[axis] = part.shape[axis];
    if (part.shape != expected)
      throw Error(call.span, "shapes {} and {} must agree on every axis but {}", spell(first.shape),
                  spell(part.shape), axis);
    total += part.shape[axis];
    keepsRows &= part.rows == first.rows;
  }
  Tensor result;
  int64_t start = 0;
  for (const Tensor &part : parts) {
    Tensor padded = call.graph.window(part, axis, -start, total);
    result = start == 0 ? padded : call.graph.map("add", {result, padded});
    start += part.shape[axis];
  }
  return keepsRows ? result.as(first.rows) : result;
}

} // namespace

BuiltinTable shapeBuiltins() {
  return {
      {"reshape", {"x", "dims"}, reshape},     {"transpose", {"x", "perm?"}, transpose},
      {"broadcast", {"x", "dims"}, broadcast}, {"pad", {"x", "before?", "after?", "axis"}, pad},
      {"shift", {"x", "n", "axis"}, shift},    {"split", {"x", "n", "axis?"}, split},
      {"concat", {"list", "axis"}, concat},
  };
}

} // namespace loop::lang
