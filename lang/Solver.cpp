#include "lang/Solver.h"

#include "lang/Warnings.h"

#include <algorithm>
#include <cmath>

namespace loop::lang {
namespace {

Place placeOf(Context section) {
  return section == Context::BeforeLoop ? Place::BeforeLoop
         : section == Context::InLoop   ? Place::InLoop
                                        : Place::AfterLoop;
}

/// Records the one statement of its kind that a solver may have.
void claim(const Stmt *&slot, const Stmt &stmt) {
  if (const Stmt *first = std::exchange(slot, &stmt))
    throw Error(stmt.keyword.span, "a solver has only one '{}'", stmt.keyword.text)
        .note(first->keyword.span, "the first is here");
}

} // namespace

template <typename Action>
void Elaboration::atLine(const Line &line, Action action) {
  graph.place = placeOf(line.section);
  graph.here = line.stmt->keyword.span;
  evaluator.bindingPath =
      (line.stmt->name.text.empty() ? line.stmt->keyword : line.stmt->name).text;
  evaluator.usersLine = layout.usersLine(line);
  try {
    action(*line.stmt, *sizes.scopes[line.level]);
  } catch (Error &error) {
    layout.trace(error, line.level);
    throw;
  }
}

Elaboration::Elaboration(const Layout &layout, Loader &loader, const SizeList &overrides,
                         bool forTraining)
    : evaluator(loader, forTraining), training(evaluator),
      sizes(bindSizes(evaluator, layout, overrides)), layout(layout), graph(evaluator.graph) {
  for (const Line &line : layout.lines)
    if (forTraining || line.section != Context::Train)
      runOrReport(line);
  if (evaluator.reporter.hasErrors())
    return;

  anatomy["loop"] = layout.flow ? "flow" : "iterate";
  auto lengthOf = [&](const Stmt &loop, Scope &scope) {
    return countSetting(graph, evaluator.evaluate(*loop.value, scope),
                        loop.keyword.text == "flow" ? "count" : "at most");
  };
  atLine(*layout.loop, [&](const Stmt &loop, Scope &scope) {
    outputs.push_back({OutputKind::Halt, "non-finite", anyNonFinite().node});
    solveSettings.insert(solveSettings.begin(),
                         {OutputKind::Setting, "cap", lengthOf(loop, scope).node});
  });
  std::optional<Tensor> flowLength;
  if (layout.flow)
    atLine(*layout.flow,
           [&](const Stmt &flow, Scope &scope) { flowLength = lengthOf(flow, scope); });
  if (forTraining) {
    if (!loss)
      throw Error(layout.train->keyword.span, "this 'train' block has no loss")
          .help("add 'loss EXPRESSION'");
    training.finish(layout.train->keyword.span, flowLength);
  }
  for (const auto &[status, condition] : halts)
    outputs.push_back({OutputKind::Halt, status, condition.node});
  outputs.insert(outputs.end(), results.begin(), results.end());
  routine = graph.extractLoop(outputs);
}

void Elaboration::runOrReport(const Line &line) {
  Scope &home = *sizes.scopes[line.home];
  try {
    return atLine(line,
                  [&](const Stmt &stmt, Scope &scope) { run(stmt, line.section, scope, home); });
  } catch (const Error &error) {
    evaluator.reporter.error(error);
  } catch (const AlreadyReported &) { // NOLINT(bugprone-empty-catch): it failed through another.
  }
  if (evaluator.reporter.isDone() || line.stmt->kind == StmtKind::Geometry)
    throw AlreadyReported();
  evaluator.markFailed(*line.stmt, *sizes.scopes[line.level], home);
}

Routine Elaboration::trace() {
  std::vector<Output> all = outputs;
  for (const Scope *scope : sizes.scopes)
    for (const auto &[name, binding] : scope->bindings) {
      const auto *value = std::get_if<Value>(&binding.meaning);
      const Tensor *x = value ? value->get<Tensor>() : nullptr;
      if (x && x->element == Element::Float && graph.varies(*x) &&
          !std::ranges::count(all, name, &Output::name))
        all.push_back({OutputKind::Record, name, x->node});
    }
  return graph.extractLoop(all);
}

void Elaboration::describeStep(const Stmt &stmt, Scope &scope) {
  anatomy[stmt.keyword.text] = stmt.name.text;
  auto *state = std::get_if<StateSlot *>(&scope.find(stmt.name.text)->meaning);
  if (state && stmt.keyword.text == "damp")
    anatomy["geometry"] = (*state)->rows.kind == RowType::Point ? "sphere" : "euclidean";
}

void Elaboration::run(const Stmt &stmt, Context section, Scope &scope, Scope &home) {
  if (!evaluator.admit(stmt, section, scope, home))
    return;
  if (declaresName(stmt) && stmt.kind != StmtKind::Step && home.parent)
    if (Binding *size = home.parent->find(stmt.name.text))
      throw Error(stmt.name.span, "'{}' is a size of the solver that this one extends",
                  stmt.name.text)
          .note(size->declared, "it is declared here")
          .help(text("set it with 'extends NAME({} = ...)'", stmt.name.text));

  switch (stmt.kind) {
  case StmtKind::Geometry:
    return declareGeometry(stmt, scope);
  case StmtKind::Input:
    return declareInput(stmt, scope, home);
  case StmtKind::Halt:
    return addHalt(stmt, scope);
  case StmtKind::Readout:
  case StmtKind::Metric:
  case StmtKind::Loss:
    return addResult(stmt, scope, home);
  case StmtKind::Restarts:
    return addRestarts(stmt, scope);
  case StmtKind::Truncation:
    if (evaluator.training)
      training.addSetting(stmt, scope);
    return;
  case StmtKind::Setting:
    return training.addSetting(stmt, scope);
  case StmtKind::Optimizer:
    return training.addOptimizer(stmt, scope);
  default:
    evaluator.execute(stmt, section, scope, home);
  }
  if (stmt.kind == StmtKind::Step)
    describeStep(stmt, scope);
  if (stmt.kind == StmtKind::State) {
    auto *state = std::get<StateSlot *>(home.find(stmt.name.text)->meaning);
    if (!stmt.annotation.text.empty() || !state->initial.shape.empty())
      watchedStates.push_back(state);
  }
}

void Elaboration::declareGeometry(const Stmt &stmt, Scope &scope) {
  claim(geometry, stmt);
  const auto &[name, span] = stmt.name;
  if (name != "sphere" && name != "euclidean")
    throw Error(span, "unknown geometry '{}'", name).offer(name, {"sphere", "euclidean"});
  std::vector<NamedOperand> arguments = evaluator.evaluate(stmt.arguments, scope);
  Call call(evaluator, name, name == "sphere" ? Names{"d", "radius?"} : Names{}, arguments, span);
  if (name == "euclidean") {
    evaluator.geometry = {Geometry::Euclidean};
    return;
  }
  double radius = call.has(1) ? call[1].number() : 1;
  if (radius <= 0 || std::isinf(radius))
    throw Error(call[1].span, "the radius must be positive and finite");
  evaluator.geometry = {Geometry::Sphere, call[0].integerAtLeast(1), radius};
}

void Elaboration::declareInput(const Stmt &stmt, Scope &scope, Scope &home) {
  static const Names types = {"token", "float", "point", "tangent"};
  const auto &[type, typeSpan] = stmt.annotation;
  if (!std::ranges::count(types, type))
    throw Error(typeSpan, "unknown input type '{}'", type).offer(type, types);
  Shape shape;
  for (const ExprPtr &size : stmt.extras)
    shape.push_back(evaluator.evaluate(*size, scope).integer());
  graph.here = stmt.name.span;
  Tensor input = graph.leaf(Op::Input, stmt.name.text, shape,
                            type == "token" ? Element::Token : Element::Float);
  if (type == "point" || type == "tangent")
    input.rows = evaluator.geometry.annotated(stmt.annotation);
  if (input.rows.kind != RowType::Vector)
    Geometry().checkWidth(input, typeSpan);
  evaluator.define(home, stmt.name, Value(input));
  evaluator.inputs.push_back(
      {{stmt.name.text, shape, input.element, stmt.keyword.text == "target"}, stmt.name.span});
}

void Elaboration::addHalt(const Stmt &stmt, Scope &scope) {
  static const Names statuses = {"converged", "stalled", "finished"};
  const auto &[status, span] = stmt.name;
  if (!std::ranges::count(statuses, status))
    throw Error(span, "unknown status '{}'", status).offer(status, statuses);
  Tensor condition = graph.scalar(evaluator.evaluate(*stmt.value, scope), "a halting condition");
  if (status == "converged")
    warnOfFineTolerances(evaluator, condition, stmt.value->span);
  auto earlier = std::ranges::find(halts, status, &decltype(halts)::value_type::first);
  if (earlier == halts.end())
    halts.emplace_back(status, condition);
  else
    earlier->second = graph.map("max", {earlier->second, condition});
}

void Elaboration::addResult(const Stmt &stmt, Scope &scope, Scope &home) {
  Operand value = evaluator.evaluate(*stmt.value, scope);
  if (stmt.kind == StmtKind::Loss) {
    claim(loss, stmt);
    results.push_back({OutputKind::Loss, "loss", graph.scalar(value, "the loss").node});
    return;
  }
  bool isReadout = stmt.kind == StmtKind::Readout;
  Tensor result = isReadout ? graph.floats(value) : graph.scalar(value, "a metric");
  if (declaresName(stmt))
    evaluator.define(home, stmt.name, Value(result));
  OutputKind kind = isReadout ? OutputKind::Readout : OutputKind::Metric;
  for (const Output &earlier : results)
    if (earlier.kind == kind && earlier.name == stmt.name.text)
      throw Error(stmt.name.span, "there is already a {} '{}'", stmt.keyword.text, earlier.name);
  results.push_back({kind, stmt.name.text, result.node});
}

/// The runtime finds what it judges restarts by among the metrics, under a name that source cannot
/// give.
void Elaboration::addRestarts(const Stmt &stmt, Scope &scope) {
  claim(restarts, stmt);
  if (evaluator.training)
    return;
  Tensor count = countSetting(graph, evaluator.evaluate(*stmt.value, scope), "restarts");
  solveSettings.push_back({OutputKind::Setting, "restarts", count.node});
  Operand judged = evaluator.evaluate(*stmt.extras[0], scope);
  const std::string &rule = stmt.annotation.text;
  if (rule == "vote") {
    results.push_back({OutputKind::Metric, "restart.ballot", graph.floats(judged).node});
    return;
  }
  Tensor score = graph.scalar(judged, "a restart's score");
  results.push_back({OutputKind::Metric, "restart.score",
                     (rule == "min" ? graph.map("neg", {score}) : score).node});
}

/// x * 0 is NaN if x is NaN or infinite, and zero otherwise.
Tensor Elaboration::anyNonFinite() {
  Tensor zero = graph.constant(0);
  std::optional<Tensor> total;
  for (StateSlot *state : watchedStates) {
    Tensor probe = graph.map("mul", {graph.read(*state), zero});
    if (!probe.shape.empty())
      probe = graph.reduce("sum", graph.reduce("sum", probe, withWidth(probe.shape, 1)), {});
    total = total ? graph.map("add", {*total, probe}) : probe;
  }
  return total ? graph.map("ne", {*total, zero}) : zero;
}

} // namespace loop::lang
