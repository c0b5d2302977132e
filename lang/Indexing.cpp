// Subscripts on lists and tensors.
#include "lang/Operators.h"

#include <algorithm>

namespace loop::lang {
namespace {

struct Range {
  int64_t offset, size;
};

/// What an index or a slice takes from `length` items. Negative numbers count from the end.
Range resolve(const Subscript &subscript, int64_t length) {
  bool isSlice = subscript.kind == ExprKind::Slice;
  auto position = [&](const Operand &operand) {
    int64_t index = operand.integer();
    if (index < -length || index >= length + isSlice)
      throw Error(operand.span, "index {} is out of range for a length of {}", index, length);
    return index < 0 ? index + length : index;
  };
  int64_t low = subscript.low ? position(*subscript.low) : 0;
  if (!isSlice)
    return {low, 1};
  int64_t high = subscript.high ? position(*subscript.high) : length;
  return {low, std::max<int64_t>(high - low, 0)};
}

bool takesAxis(const Subscript &subscript) {
  return subscript.kind != ExprKind::NewAxis && subscript.kind != ExprKind::Ellipsis;
}

Value indexList(const List &list, const std::vector<Subscript> &subscripts, Span span) {
  if (subscripts.size() > 1 || !takesAxis(subscripts.front()))
    throw Error(span, "a list takes one index or one slice").help("write list[i][j]");
  auto [offset, size] = resolve(subscripts.front(), std::ssize(list.items()));
  auto first = list.items().begin() + offset;
  if (subscripts.front().kind != ExprKind::Slice)
    return *first;
  return List({first, first + size}, span);
}

Tensor gather(Graph &graph, const Operand &object, const Operand &index) {
  Tensor table = graph.floats(object);
  const Tensor &tokens = index.tensor();
  if (table.rank() != 2)
    throw object.mismatch("a table of shape [rows, width]");
  if (tokens.element != Element::Token)
    throw index.mismatch("an integer or tokens")
        .help("to pick by a float, sum over where(arange(n) == i, ...)");
  Shape shape = tokens.shape;
  shape.push_back(table.width());
  return graph.add(Op::Gather, {table, tokens}, shape).as(table.rows);
}

Tensor indexTensor(Graph &graph, Tensor x, const std::vector<Subscript> &subscripts) {
  int64_t untouched = x.rank() - std::ranges::count_if(subscripts, takesAxis);
  if (untouched < 0)
    throw Error(graph.here, "too many indices for a tensor of shape {}", spell(x.shape));
  Shape shape;
  int64_t axis = 0;
  bool skipped = false;
  for (const Subscript &subscript : subscripts) {
    if (subscript.kind == ExprKind::NewAxis) {
      shape.push_back(1);
    } else if (subscript.kind == ExprKind::Ellipsis) {
      if (std::exchange(skipped, true))
        throw Error(subscript.span, "'...' can appear only once");
      for (int64_t i = 0; i < untouched; ++i)
        shape.push_back(x.shape[axis++]);
    } else {
      auto [offset, size] = resolve(subscript, x.shape[axis]);
      if (size == 0)
        throw Error(subscript.span, "this slice is empty, and a tensor cannot be")
            .help("if it depends on a size, put it under 'if ... then ... else'");
      x = graph.window(x, axis++, offset, size);
      if (subscript.kind == ExprKind::Slice)
        shape.push_back(size);
    }
  }
  shape.insert(shape.end(), x.shape.begin() + axis, x.shape.end());
  return graph.reshape(x, shape);
}

} // namespace

Value applySubscripts(Graph &graph, const Operand &object,
                      const std::vector<Subscript> &subscripts) {
  if (auto *list = object.value.get<List>())
    return indexList(*list, subscripts, graph.here);
  auto *tensor = object.value.get<Tensor>();
  if (!tensor)
    throw object.mismatch("a list or a tensor");
  const Subscript &first = subscripts.front();
  if (subscripts.size() == 1 && first.kind != ExprKind::Slice && first.low &&
      first.low->value.get<Tensor>())
    return gather(graph, object, *first.low);
  return indexTensor(graph, *tensor, subscripts);
}

} // namespace loop::lang
