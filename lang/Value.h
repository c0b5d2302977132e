// What expressions evaluate to at compile time. A tensor stands for a node of the graph.
#pragma once

#include "lang/Ast.h"
#include "lang/Diagnostic.h"

namespace loop::lang {

struct Builtin;
struct Scope;
struct Value;

/// What is known of a tensor's rows.
struct RowType {
  enum Kind { Vector, Point, Tangent } kind = Vector;
  double radius = 1; ///< Of a point's sphere.

  bool operator==(const RowType &) const = default;
};

struct Tensor {
  NodeId node = 0;
  Shape shape;
  Element element = Element::Float;
  RowType rows;

  Tensor as(RowType type) const { return {node, shape, element, type}; }
  int64_t rank() const { return std::ssize(shape); }
  /// The size of the last axis, or 1 for a scalar.
  int64_t width() const { return shape.empty() ? 1 : shape.back(); }
};

/// Immutable, and cheap to copy.
class List {
public:
  /// Refuses, at `span`, a list that is too large or too deep.
  List(std::vector<Value> items, Span span);

  const std::vector<Value> &items() const { return *shared; }
  /// The number of items, with those of nested lists.
  int64_t weight() const { return total; }
  bool holdsTensor() const { return tensorWithin; }

private:
  std::shared_ptr<const std::vector<Value>> shared;
  int64_t total = 0, depth = 1;
  bool tensorWithin = false;
};

/// A function or a module, and the scope around it, which is null at the top of a file.
struct Closure {
  const Stmt *definition;
  Scope *scope;
};

struct Instance {
  const Stmt *module;
  Scope *members;
};

struct Value : std::variant<bool, int64_t, double, std::string, List, Tensor, Closure, Instance,
                            const Builtin *> {
  using variant::variant;

  template <typename T>
  const T *get() const {
    return std::get_if<T>(this);
  }
  /// An integer, a float, or a truth value as 0 or 1.
  std::optional<double> asNumber() const;
  /// Whether it holds no tensor and no instance.
  bool isStatic() const;
};

/// A value and the text that gave it. Each accessor throws if the value is of another kind.
struct Operand {
  Value value;
  Span span;

  bool truth() const;
  int64_t integer() const;
  int64_t integerAtLeast(int64_t least) const;
  double number() const;
  const std::string &string() const;
  const Tensor &tensor() const;
  /// The items of a list, each with the list's span.
  std::vector<Operand> items() const;
  /// A list of integers.
  Shape integers() const;
  /// An axis of `x`, counted from the end if negative.
  int64_t axisOf(const Tensor &x) const;

  Error mismatch(std::string_view expected) const;
};

std::string spell(const Shape &shape);
/// A static value as source would write it.
std::string spell(const Value &value);
/// For a message: "the integer 3", "a tensor of shape [2, 3]".
std::string describe(const Value &value);

} // namespace loop::lang
