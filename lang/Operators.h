// Operators and subscripts, on static values and on tensors. Errors point at `graph.here`.
#pragma once

#include "lang/Graph.h"

namespace loop::lang {

Value applyUnary(Graph &graph, std::string_view op, const Operand &x);
Value applyBinary(Graph &graph, std::string_view op, const Operand &a, const Operand &b);

/// Refuses a static result that is not a number.
double checkedNumber(double result, Span span);

struct Subscript {
  ExprKind kind; ///< Slice, NewAxis or Ellipsis; any other picks the item `low`.
  Span span;
  std::optional<Operand> low = {}, high = {};
};

Value applySubscripts(Graph &graph, const Operand &object,
                      const std::vector<Subscript> &subscripts);

} // namespace loop::lang
