#include "lang/Graph.h"

#include "lang/Limits.h"

#include <algorithm>

namespace loop::lang {
namespace {

unsigned ownDependence(const Node &node) {
  switch (node.op) {
  case Op::Parameter:
    return OnParameter;
  case Op::Option:
    return OnOption;
  case Op::Input:
    return OnExample;
  case Op::State:
  case Op::Final:
    return OnState;
  case Op::Builtin:
    return node.name == "example_key" || node.name == "stratum" ? OnExample
           : node.name == "shared_key"                          ? OnSharedDraw
                                                                : OnStep;
  default:
    return 0;
  }
}

/// Leaves other than states are the same everywhere, and so are tokens: only inputs supply them.
Place placeOf(const Node &node, Place current) {
  if (node.op == Op::State)
    return Place::InLoop;
  if (node.op == Op::Final)
    return Place::AfterLoop;
  return node.operands.empty() || node.element == Element::Token ? Place::BeforeLoop : current;
}

Tensor keepingRows(const Tensor &result, const Tensor &x) {
  return !result.shape.empty() && result.width() == x.width() ? result.as(x.rows) : result;
}

} // namespace

Shape withWidth(Shape shape, int64_t width) {
  shape.back() = width;
  return shape;
}

std::string UniqueNames::claim(const std::string &base) {
  std::string name = base;
  while (!suffixes.emplace(name, 0).second)
    name = text("{}.{}", base, ++suffixes[base]);
  return name;
}

int64_t Graph::countElements(const Shape &shape) const {
  if (std::ssize(shape) > limits::rank)
    throw Error(here, "a tensor can have at most {} axes, but this has {}", limits::rank,
                shape.size());
  int64_t count = 1;
  for (int64_t size : shape) {
    if (size < 1)
      throw Error(here, "every axis needs a size of at least 1, but this shape is {}",
                  spell(shape));
    if (size > limits::tensorElements / count)
      throw Error(here, "a tensor of shape {} is too large: it must have under 2^31 elements",
                  spell(shape));
    count *= size;
  }
  return count;
}

Tensor Graph::append(Node node) {
  if (std::ssize(nodes) >= limits::nodes)
    throw Error(here, "the solver has more than {} tensor operations", limits::nodes).fatal();
  countElements(node.shape);
  node.place = placeOf(node, place);
  node.position = reportedAt.value_or(here).position();
  unsigned dependence = ownDependence(node);
  for (NodeId operand : node.operands)
    dependence |= dependences[operand];
  dependences.push_back(dependence);
  nodes.push_back(std::move(node));
  return tensor(static_cast<NodeId>(nodes.size() - 1));
}

Tensor Graph::add(Op op, const std::vector<Tensor> &operands, Shape shape, std::string name,
                  std::vector<double> numbers, std::vector<int64_t> integers) {
  Node node;
  node.op = op;
  for (const Tensor &operand : operands)
    node.operands.push_back(operand.node);
  if (op == Op::Reshape || op == Op::Transpose || op == Op::Window)
    node.element = operands.front().element;
  node.shape = std::move(shape);
  node.name = std::move(name);
  node.numbers = std::move(numbers);
  node.integers = std::move(integers);
  return append(std::move(node));
}

Tensor Graph::leaf(Op op, const std::string &name, Shape shape, Element element) {
  if (auto known = leaves.find({op, name}); known != leaves.end())
    return tensor(known->second);
  Node node;
  node.op = op;
  node.name = name;
  node.shape = std::move(shape);
  node.element = element;
  return tensor(leaves[{op, name}] = append(std::move(node)).node);
}

Tensor Graph::constant(double number, Shape shape) {
  // Zero is tangent everywhere.
  return add(Op::Constant, {}, std::move(shape), {}, {number})
      .as({number == 0 ? RowType::Tangent : RowType::Vector});
}

Tensor Graph::floats(const Operand &operand) {
  if (auto number = operand.value.asNumber())
    return constant(*number);
  auto *x = operand.value.get<Tensor>();
  if (x && x->element == Element::Float)
    return *x;
  Error error = operand.mismatch("a number or a tensor of floats");
  if (x)
    error.help("look tokens up with table[tokens], or convert them with float(tokens)");
  if (operand.value.get<List>())
    error.help("make a tensor from a list with tensor(...)");
  throw error;
}

Tensor Graph::scalar(const Operand &operand, std::string_view what) {
  Tensor x = floats(operand);
  if (countElements(x.shape) != 1)
    throw Error(operand.span, "{} must be a scalar, but this has shape {}", what, spell(x.shape))
        .help("reduce it with sum(...), mean(...) or max(...)");
  return reshape(x, {});
}

Shape Graph::commonShape(const std::vector<Tensor> &operands) const {
  Shape common;
  for (const Tensor &operand : operands) {
    Shape merged = common;
    if (merged.size() < operand.shape.size())
      merged.insert(merged.begin(), operand.shape.size() - merged.size(), 1);
    auto size = merged.end() - operand.rank();
    for (int64_t own : operand.shape) {
      if (own != *size && own != 1 && *size != 1)
        throw Error(here, "shapes {} and {} do not broadcast", spell(common), spell(operand.shape))
            .help("counting from the last axis, sizes must be equal or 1; x[:, new] adds an axis");
      *size = std::max(*size, own);
      ++size;
    }
    common = merged;
  }
  return common;
}

Tensor Graph::map(const std::string &function, const std::vector<Tensor> &operands) {
  return add(Op::Map, operands, commonShape(operands), function);
}

Tensor Graph::reduce(const std::string &function, const Tensor &x, const Shape &shape) {
  if (countElements(shape) == countElements(x.shape))
    return reshape(x, shape).as({});
  return add(Op::Reduce, {x}, shape, function);
}

Tensor Graph::dot(const Tensor &a, const Tensor &b) {
  if (a.shape.empty() || b.shape.empty() || a.width() != b.width())
    throw Error(here, "an inner product needs rows of one width, but the shapes are {} and {}",
                spell(a.shape), spell(b.shape));
  Shape shape = commonShape({a, b});
  return add(Op::Dot, {broadcast(a, shape), broadcast(b, shape)}, withWidth(shape, 1));
}

Tensor Graph::broadcast(const Tensor &x, const Shape &shape) {
  if (x.shape == shape)
    return x;
  if (x.shape.size() > shape.size() ||
      !std::equal(x.shape.rbegin(), x.shape.rend(), shape.rbegin(),
                  [](int64_t from, int64_t to) { return from == to || from == 1; }))
    throw Error(here, "shape {} does not broadcast to {}", spell(x.shape), spell(shape));
  Tensor result = add(Op::Broadcast, {x}, shape);
  return x.shape.empty() ? result.as(x.rows) : keepingRows(result, x);
}

Tensor Graph::reshape(const Tensor &x, const Shape &shape) {
  if (x.shape == shape)
    return x;
  if (countElements(shape) != countElements(x.shape))
    throw Error(here, "cannot reshape {} to {}: {} elements against {}", spell(x.shape),
                spell(shape), countElements(x.shape), countElements(shape));
  return keepingRows(add(Op::Reshape, {x}, shape), x);
}

Tensor Graph::window(const Tensor &x, int64_t axis, int64_t offset, int64_t size) {
  Shape shape = x.shape;
  shape[axis] = size;
  if (offset == 0 && shape == x.shape)
    return x;
  Tensor result = add(Op::Window, {x}, shape, {}, {}, {axis, offset});
  bool wholeRows = axis + 1 < x.rank() && offset >= 0 && offset + size <= x.shape[axis];
  return wholeRows ? result.as(x.rows) : result;
}

Tensor Graph::draw(Op op, const std::string &name, const Tensor &key, const Tensor &counter,
                   const Shape &shape) {
  return add(op, {key, counter}, shape, drawNames.claim(name));
}

void Graph::forbid(unsigned forbidden, const Tensor &x, Span span, std::string_view rule) const {
  static const std::pair<Dependence, std::string_view> causes[] = {
      {OnState, "the loop"},   {OnExample, "the example"},    {OnParameter, "a parameter"},
      {OnOption, "an option"}, {OnStep, "the training step"}, {OnSharedDraw, "a random draw"}};
  for (auto [dependence, cause] : causes)
    if (dependences[x.node] & forbidden & dependence)
      throw Error(span, "{}, but this depends on {}", rule, cause);
}

std::vector<NodeId> Graph::neededBy(const std::vector<NodeId> &roots) const {
  std::vector<bool> needed(nodes.size());
  for (NodeId root : roots)
    needed[root] = true;
  std::vector<NodeId> ids;
  for (auto id = static_cast<NodeId>(nodes.size()); id-- > 0;) {
    if (!needed[id])
      continue;
    ids.push_back(id);
    for (NodeId operand : nodes[id].operands)
      needed[operand] = true;
  }
  std::ranges::reverse(ids);
  return ids;
}

namespace {

NodeId copyNode(Node node, const std::vector<NodeId> &copies, Routine &routine) {
  for (NodeId &operand : node.operands)
    operand = copies[operand];
  routine.nodes.push_back(std::move(node));
  return static_cast<NodeId>(routine.nodes.size() - 1);
}

} // namespace

Routine Graph::extractLoop(std::vector<Output> outputs) {
  Override inLoop(place, Place::InLoop);
  Routine routine{{}, {}, std::move(outputs)};
  for (StateSlot &state : states)
    if (state.born == Place::BeforeLoop && (!state.local || state.current))
      routine.states.push_back({state.name, state.initial.node, read(state).node});

  std::vector<NodeId *> uses;
  for (State &state : routine.states)
    uses.insert(uses.end(), {&state.initial, &state.next});
  for (Output &output : routine.outputs)
    uses.push_back(&output.value);
  std::vector<NodeId> roots(uses.size()), copies(nodes.size());
  std::ranges::transform(uses, roots.begin(), [](NodeId *use) { return *use; });

  std::vector<NodeId> ids = neededBy(roots);
  std::ranges::stable_sort(ids, {}, [&](NodeId id) { return nodes[id].place; });
  for (NodeId id : ids)
    copies[id] = copyNode(nodes[id], copies, routine);
  for (NodeId *use : uses)
    *use = copies[*use];
  return routine;
}

void Graph::extractInto(Routine &routine, const std::vector<Output> &outputs) const {
  std::map<std::string, NodeId> options;
  for (NodeId id = 0; id < std::ssize(routine.nodes); ++id)
    if (routine.nodes[id].op == Op::Option)
      options[routine.nodes[id].name] = id;

  std::vector<NodeId> roots(outputs.size()), copies(nodes.size());
  std::ranges::transform(outputs, roots.begin(), &Output::value);
  for (NodeId id : neededBy(roots)) {
    bool present = nodes[id].op == Op::Option && options.contains(nodes[id].name);
    copies[id] = present ? options[nodes[id].name] : copyNode(nodes[id], copies, routine);
    routine.nodes[copies[id]].place = Place::BeforeLoop;
  }
  for (const Output &output : outputs)
    routine.outputs.push_back({output.kind, output.name, copies[output.value]});
}

} // namespace loop::lang
