// Operations in the solver's geometry, and on the unit sphere. The graph knows only the unit
// sphere, so any other radius is divided out before a node and multiplied in after it.
#include "lang/Evaluator.h"

#include <cmath>

namespace loop::lang {
namespace {

constexpr Geometry unitSphere{Geometry::Sphere};
constexpr RowType tangentRows{RowType::Tangent};

/// One call's view of a geometry.
class Space {
public:
  Space(const Call &call, const Geometry &geometry)
      : call(call), graph(call.graph), geometry(geometry) {
    if (geometry.kind == Geometry::Undeclared)
      throw Error(call.span, "'{}' needs a geometry", call.callee)
          .help("declare 'geometry sphere(d)' or 'geometry euclidean' at the top of the solver");
  }

  Value retract() const { return retracted(call.floats(0), call[0].span, retractEpsilon); }
  Value random() const { return retracted(draw(call, Op::Normal), call.span, retractEpsilon); }

  Value normalize() const {
    double epsilon = call.has(1) ? call[1].number() : retractEpsilon;
    if (!(epsilon >= 1e-18 && epsilon <= 1e18))
      throw Error(call[1].span, "epsilon must be from 1e-18 to 1e18, so that f32 holds its square");
    return retracted(call.floats(0), call[0].span, epsilon);
  }

  Value toward() const {
    Tensor from = point(0), to = point(1), share = call.floats(2);
    if (isFlat())
      return graph.map("add", {from, graph.map("mul", {share, graph.map("sub", {to, from})})});
    if (share.width() != 1)
      throw Error(call[2].span, "an arc takes one share for each row, but this has shape {}",
                  spell(share.shape))
          .help("for a share per channel, write retract(lerp(a, b, s))");
    Shape shape = graph.commonShape({from, to, share});
    Tensor moved = graph.add(
        Op::Slerp, {graph.broadcast(from, shape), graph.broadcast(to, shape), share}, shape);
    return scaledUp(moved).as(geometry.point());
  }

  Value expMap() const {
    Tensor from = point(0), step = rows(1, tangentRows);
    if (isFlat())
      return graph.map("add", {from, step});
    return scaledUp(onRows(Op::ExpMap, {from, scaledDown(step)})).as(geometry.point());
  }

  Value logMap() const {
    Tensor from = point(0), to = point(1);
    if (isFlat())
      return graph.map("sub", {to, from});
    return scaledUp(onRows(Op::LogMap, {from, to})).as(tangentRows);
  }

  Value transport() const {
    return toTangent(Op::Transport, {point(0), point(1), rows(2, tangentRows)});
  }
  Value project() const { return toTangent(Op::Project, {point(0), rows(1, {})}); }

  Value angle() const {
    return isFlat() ? graph.map("sqrt", {squaredDistance()}) : measure(Op::Angle);
  }

  Value versine() const {
    return isFlat() ? graph.map("mul", {squaredDistance(), graph.constant(0.5)})
                    : measure(Op::Versine);
  }

private:
  bool isFlat() const { return geometry.kind == Geometry::Euclidean; }

  Tensor rescaled(const std::string &function, const Tensor &x) const {
    return geometry.radius == 1 ? x : graph.map(function, {x, graph.constant(geometry.radius)});
  }
  Tensor scaledUp(const Tensor &x) const { return rescaled("mul", x); }
  Tensor scaledDown(const Tensor &x) const { return rescaled("div", x); }

  /// An argument that must have rows of a type.
  Tensor rows(size_t index, RowType wanted) const {
    Tensor x = call.floats(index);
    if (isFlat())
      return x;
    geometry.checkWidth(x, call[index].span);
    auto error = geometry.mismatch(x, wanted, call[index].span,
                                   describeArgument(call.callee, call.formal(index)));
    if (!error)
      return x;
    if (const Node &node = graph.node(x); node.op == Op::State || node.op == Op::Final)
      error->note({}, text("a state has a type only if it declares one: 'state {}: {} = ...'",
                           node.name, wanted == tangentRows ? "tangent" : "point"));
    throw *error;
  }

  /// An argument that must be a point, brought to the unit sphere.
  Tensor point(size_t index) const { return scaledDown(rows(index, geometry.point())); }

  Tensor retracted(const Tensor &x, Span span, double epsilon) const {
    if (isFlat())
      return x;
    geometry.checkWidth(x, span);
    return scaledUp(graph.add(Op::Retract, {x}, x.shape, {}, {epsilon})).as(geometry.point());
  }

  Tensor onRows(Op op, std::vector<Tensor> operands) const {
    Shape shape = graph.commonShape(operands);
    for (Tensor &operand : operands)
      operand = graph.broadcast(operand, shape);
    return graph.add(op, operands,
                     op == Op::Angle || op == Op::Versine ? withWidth(shape, 1) : shape);
  }

  /// In flat space the last operand is already the answer.
  Tensor toTangent(Op op, const std::vector<Tensor> &operands) const {
    if (isFlat())
      return graph.broadcast(operands.back(), graph.commonShape(operands));
    return onRows(op, operands).as(tangentRows);
  }

  Tensor measure(Op op) const { return onRows(op, {point(0), point(1)}); }

  Tensor squaredDistance() const {
    Tensor difference = graph.map("sub", {point(0), point(1)});
    return graph.dot(difference, difference);
  }

  const Call &call;
  Graph &graph;
  const Geometry &geometry;
};

using Operation = Value (Space::*)() const;

auto ambient(Operation operation) {
  return [=](const Call &call) { return (Space(call, call.evaluator.geometry).*operation)(); };
}

auto onUnitSphere(Operation operation) {
  return [=](const Call &call) { return (Space(call, unitSphere).*operation)(); };
}

} // namespace

BuiltinTable geometryBuiltins() {
  return {
      {"retract", {"x"}, ambient(&Space::retract)},
      {"random", {"dims", "per?"}, ambient(&Space::random)},
      {"toward", {"a", "b", "s"}, ambient(&Space::toward)},
      {"exp_map", {"a", "v"}, ambient(&Space::expMap)},
      {"log_map", {"a", "b"}, ambient(&Space::logMap)},
      {"transport", {"a", "b", "v"}, ambient(&Space::transport)},
      {"project", {"a", "v"}, ambient(&Space::project)},
      {"angle", {"a", "b"}, ambient(&Space::angle)},
      {"versine", {"a", "b"}, ambient(&Space::versine)},
      {"normalize", {"x", "epsilon?"}, onUnitSphere(&Space::normalize)},
      {"slerp", {"a", "b", "s"}, onUnitSphere(&Space::toward)},
  };
}

} // namespace loop::lang
