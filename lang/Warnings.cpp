#include "lang/Warnings.h"

#include "lang/GradientPaths.h"

#include <algorithm>
#include <limits>

namespace loop::lang {
namespace {

/// The names that a solver inherits at `level`, and for a step the states too.
Names replaceableAt(const Layout &layout, size_t level, bool isStep) {
  Names names;
  for (const Line &line : layout.lines)
    if ((line.home < level && declaresName(*line.stmt)) ||
        (isStep && line.stmt->kind == StmtKind::State))
      names.push_back(line.stmt->name.text);
  for (size_t older = 0; older < level; ++older)
    std::ranges::copy(formalsOf(*layout.solvers[older]), std::back_inserter(names));
  return names;
}

bool isMap(const Node &node, std::initializer_list<std::string_view> functions) {
  return node.op == Op::Map && std::ranges::count(functions, node.name);
}

/// The `<` and `<=` that a condition joins with `and` and `or`.
std::vector<const Node *> comparisonsIn(const Graph &graph, NodeId condition) {
  std::vector<const Node *> comparisons;
  std::set<NodeId> seen;
  for (std::vector<NodeId> pending = {condition}; !pending.empty();) {
    NodeId id = pending.back();
    pending.pop_back();
    const Node &node = graph.node(id);
    if (!seen.insert(id).second)
      continue;
    if (isMap(node, {"lt", "le"}))
      comparisons.push_back(&node);
    else if (isMap(node, {"mul", "max", "neg"}) || node.op == Op::Reshape || node.op == Op::Reduce)
      pending.insert(pending.end(), node.operands.begin(), node.operands.end());
  }
  return comparisons;
}

/// Whether a residual is a sum of squares, perhaps scaled, which has twice the digits of its terms.
bool isSquared(const Graph &graph, NodeId residual) {
  for (const Node *node = &graph.node(residual);;) {
    bool isProduct = node->op == Op::Dot || isMap(*node, {"mul"});
    if (isProduct && node->operands[0] == node->operands[1])
      return true;
    if (!isMap(*node, {"mul", "div"}) && node->op != Op::Reduce && node->op != Op::Reshape)
      return false;
    bool factorFirst = isProduct && graph.node(node->operands[0]).operands.empty();
    node = &graph.node(node->operands[factorFirst]);
  }
}

} // namespace

void warnOfMisspeltReplacements(const Layout &layout, Loader &loader) {
  constexpr std::string_view name = "misspelt";
  const std::set<std::string> read = layout.namesRead(loader);
  auto check = [&](const Identifier &declared, size_t level, bool isStep) {
    const auto &[word, span] = declared;
    if (read.contains(word) || !span.isUsers() || loader.reporter.silences(name, {span}))
      return;
    Names replaceable = replaceableAt(layout, level, isStep);
    if (!std::ranges::count(replaceable, word) && nearest(word, replaceable))
      loader.reporter.warning(name, Warning(span, "'{}' is a new name, and nothing reads it", word)
                                        .suggest(word, replaceable));
  };
  for (size_t level = 0; level < layout.solvers.size(); ++level)
    for (const Formal &size : layout.solvers[level]->formals)
      check(size.name, level, false);
  for (const Line &line : layout.lines) {
    StmtKind kind = line.stmt->kind;
    bool isResult = kind == StmtKind::Readout || kind == StmtKind::Metric;
    if (declaresName(*line.stmt) && !isResult && line.home == line.level)
      check(line.stmt->name, line.level, kind == StmtKind::Step);
  }
}

void warnOfFineTolerances(const Evaluator &evaluator, const Tensor &condition, Span span) {
  constexpr std::string_view name = "fine-tolerance";
  constexpr double epsilon = std::numeric_limits<float>::epsilon();
  const Graph &graph = evaluator.graph;
  for (const Node *comparison : comparisonsIn(graph, condition.node)) {
    const Node &bound = graph.node(comparison->operands[1]);
    DeclaredOption tolerance{{}, span, span.isUsers() ? span : evaluator.usersLine};
    if (bound.op == Op::Option)
      tolerance = *std::ranges::find(evaluator.options, bound.name, &Option::name);
    else if (bound.op == Op::Constant)
      tolerance.value = bound.numbers.front();
    double finest = isSquared(graph, comparison->operands[0]) ? epsilon * epsilon : epsilon;
    // A tolerance of zero is the usual way to turn halting off.
    if (tolerance.value <= 0 || tolerance.value >= finest ||
        evaluator.reporter.silences(name, {tolerance.declared, tolerance.usersLine}))
      continue;
    Warning warning(tolerance.declared,
                    "a tolerance of {} is too fine for f32, and may never be met", tolerance.value);
    warning.reachedFrom(tolerance.usersLine, "by way of this");
    evaluator.reporter.warning(
        name, warning.help(text("for values near 1, keep it above {:.2}", finest)));
  }
}

void warnOfUnreachedParameters(const Evaluator &evaluator, const Program &program) {
  constexpr std::string_view name = "no-gradient";
  std::set<std::string> reached = parametersWithGradient(program);
  // One warning for each of the user's lines, however many parameters it makes.
  std::map<std::pair<std::string, size_t>, std::vector<const DeclaredParameter *>> byLine;
  for (const DeclaredParameter &parameter : evaluator.parameters)
    if (parameter.trainable && !reached.contains(parameter.name) &&
        !evaluator.reporter.silences(name, {parameter.declared, parameter.usersLine}))
      byLine[{parameter.usersLine.source->name, parameter.usersLine.begin}].push_back(&parameter);
  for (const auto &[line, unreached] : byLine) {
    const DeclaredParameter &first = *unreached.front();
    Warning warning(first.declared, "no gradient reaches the parameter '{}'{}", first.name,
                    unreached.size() > 1 ? text(" and {} more", unreached.size() - 1) : "");
    warning.reachedFrom(first.usersLine, "by way of this");
    evaluator.reporter.warning(name, warning.help("use it in the loss, or make it a 'buffer'"));
  }
}

} // namespace loop::lang
