// The nodes and states of one solver in one mode, with shapes checked as they are added.
#pragma once

#include "lang/Value.h"

#include <deque>
#include <map>

namespace loop::lang {

/// What a node's value depends on, as a set of bits.
enum Dependence : unsigned {
  OnParameter = 1,
  OnOption = 2,
  OnExample = 4, ///< An input, a target, or a draw of the example's own.
  OnState = 8,
  OnStep = 16,
  OnSharedDraw = 32,
};

/// A variable. The loop carries those from before it, unless they are local and it leaves them
/// alone.
struct StateSlot {
  std::string name;
  Tensor initial;
  RowType rows; ///< What every value must be.
  Span declared;
  Place born = Place::BeforeLoop;
  bool local = false;                 ///< Made in a function, which can assign it there and then.
  std::optional<Tensor> current = {}; ///< From the loop on, once read or assigned.

  /// The value that an assignment at `place` replaces.
  Tensor &at(Place place) { return place == Place::BeforeLoop ? initial : *current; }
};

/// Hands out `base`, `base.1`, `base.2` and so on, never the same name twice.
class UniqueNames {
public:
  std::string claim(const std::string &base);

private:
  std::map<std::string, int> suffixes;
};

class Graph {
public:
  Place place = Place::BeforeLoop;
  /// The text under evaluation. New nodes and errors point to it.
  Span here;
  /// If set, new nodes point to this instead.
  std::optional<Span> reportedAt;

  const Node &node(NodeId id) const { return nodes[id]; }
  const Node &node(const Tensor &x) const { return node(x.node); }

  Tensor add(Op op, const std::vector<Tensor> &operands, Shape shape, std::string name = {},
             std::vector<double> numbers = {}, std::vector<int64_t> integers = {});
  /// One node for each op and name.
  Tensor leaf(Op op, const std::string &name, Shape shape = {}, Element element = Element::Float);
  Tensor constant(double number, Shape shape = {});
  /// A float tensor as it is, or a number as a constant.
  Tensor floats(const Operand &operand);
  /// Floats with one element, at rank 0. `what` names them in the error.
  Tensor scalar(const Operand &operand, std::string_view what);

  Tensor map(const std::string &function, const std::vector<Tensor> &operands);
  Tensor reduce(const std::string &function, const Tensor &x, const Shape &shape);
  Tensor dot(const Tensor &a, const Tensor &b);
  /// These two keep the row type if they keep the last axis.
  Tensor broadcast(const Tensor &x, const Shape &shape);
  Tensor reshape(const Tensor &x, const Shape &shape);
  /// result[i] = x[i + offset] for i below `size`. Whole rows of x keep their type.
  Tensor window(const Tensor &x, int64_t axis, int64_t offset, int64_t size);
  Tensor draw(Op op, const std::string &name, const Tensor &key, const Tensor &counter,
              const Shape &shape);

  /// Whether x can differ from one example or iteration to another.
  bool varies(const Tensor &x) const { return dependences[x.node] & (OnExample | OnState); }

  /// Refuses a shape that is empty or too large.
  int64_t countElements(const Shape &shape) const;
  Shape commonShape(const std::vector<Tensor> &operands) const;
  /// Throws, with `rule` as the cause, if `x` has any of the `forbidden` dependences.
  void forbid(unsigned forbidden, const Tensor &x, Span span, std::string_view rule) const;

  // States.cpp
  std::deque<StateSlot> states;
  StateSlot &addState(const std::string &name, const Tensor &initial, Span declared = {},
                      bool local = false);
  /// The state's initial, current or final value, by `place`.
  Tensor read(StateSlot &state);
  /// The number of iterations done.
  Tensor iteration();
  /// Makes a value from inside the loop visible after it, through a state called `name`.
  Tensor carryOut(const Tensor &x, const std::string &name);

  /// After the loop, does an iteration's work for `x` again, from `start` in place of `state` and
  /// with the other states as the loop left them. It ignores the truncation of inner loops. Gives
  /// none if `x` does not depend on `state`.
  std::optional<Tensor> rerun(const Tensor &x, const StateSlot &state, const Tensor &start);

  /// Copies the outputs and the carried states, with the nodes they need, in order of place.
  Routine extractLoop(std::vector<Output> outputs);
  /// Adds outputs that do not depend on the loop, and the nodes they need, to a routine.
  void extractInto(Routine &routine, const std::vector<Output> &outputs) const;

private:
  Tensor append(Node node);
  Tensor tensor(NodeId id) const { return {id, nodes[id].shape, nodes[id].element, {}}; }
  std::vector<NodeId> neededBy(const std::vector<NodeId> &roots) const;

  std::vector<Node> nodes;
  std::vector<unsigned> dependences; ///< For each node.
  std::map<std::pair<Op, std::string>, NodeId> leaves;
  std::map<std::pair<std::string, NodeId>, StateSlot *> carried;
  StateSlot *counter = nullptr;
  UniqueNames stateNames, drawNames;
};

/// `shape`, of rank 1 or more, with another last axis.
Shape withWidth(Shape shape, int64_t width);

/// Gives a variable another value until the end of the block.
template <typename T>
class Override {
public:
  Override(T &variable, std::type_identity_t<T> value)
      : variable(variable), saved(std::exchange(variable, std::move(value))) {}
  Override(const Override &) = delete;
  ~Override() { variable = std::move(saved); }

private:
  T &variable;
  T saved;
};

} // namespace loop::lang
