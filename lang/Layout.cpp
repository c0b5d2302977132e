#include "lang/Layout.h"

#include "lang/Limits.h"

#include <algorithm>

namespace loop::lang {
namespace {

using NameSet = std::set<std::string>;

/// The names that some syntax reads from the scope around it, and whether it makes a module.
struct Uses {
  Uses(const Stmt &stmt, const Loader &loader) : loader(loader) {
    visit(stmt, {});
    findAssigned(stmt);
  }

  NameSet names;
  NameSet assigned; ///< By the statement itself, or in the `repeat` that it is.
  bool instantiates = false;

  bool anyOf(const NameSet &others) const {
    return std::ranges::any_of(names, [&](const auto &name) { return others.contains(name); });
  }

private:
  void findAssigned(const Stmt &stmt) {
    if (stmt.kind == StmtKind::Assign || stmt.kind == StmtKind::Step)
      assigned.insert(stmt.name.text);
    if (stmt.kind == StmtKind::Repeat)
      for (const Stmt &inner : stmt.body)
        findAssigned(inner);
  }

  void visit(const Stmt &stmt, NameSet bound) {
    for (const ExprPtr &expr : {stmt.value, stmt.condition})
      visit(expr, bound);
    for (const ExprPtr &expr : stmt.extras)
      visit(expr, bound);
    for (const Argument &argument : stmt.arguments)
      visit(argument.value, bound);
    for (const Formal &formal : stmt.formals) {
      visit(formal.fallback, bound);
      bound.insert(formal.name.text);
    }
    for (const Stmt &inner : stmt.body) {
      visit(inner, bound);
      if (declaresName(inner))
        bound.insert(inner.name.text);
    }
  }

  void visit(const ExprPtr &expr, const NameSet &bound) {
    if (!expr)
      return;
    if (expr->kind == ExprKind::Name && !bound.contains(expr->name.text)) {
      names.insert(expr->name.text);
      const Stmt *global = loader.find(expr->name);
      instantiates |= global && global->kind == StmtKind::Module;
    }
    NameSet inner;
    if (expr->kind == ExprKind::Comprehension)
      (inner = bound).insert(expr->name.text);
    for (const ExprPtr &operand : expr->operands)
      visit(operand, inner.empty() || operand == expr->operands[1] ? bound : inner);
    for (const Argument &argument : expr->arguments)
      visit(argument.value, bound);
  }

  const Loader &loader;
};

/// Splits one solver's body into lines, and records its `iterate` and `train` blocks.
std::vector<Line> linesOf(size_t level, Layout &layout) {
  std::vector<Line> lines;
  const Stmt *loop = nullptr, *train = nullptr;
  for (const Stmt &stmt : layout.solvers[level]->body) {
    bool isLoop = stmt.kind == StmtKind::Iterate;
    if (!isLoop && stmt.kind != StmtKind::Train) {
      lines.push_back({&stmt, loop ? Context::AfterLoop : Context::BeforeLoop, level, level});
      continue;
    }
    if (const Stmt *first = std::exchange(isLoop ? loop : train, &stmt))
      throw Error(stmt.keyword.span, "a solver has only one '{}' block", stmt.keyword.text)
          .note(first->keyword.span, "the first is here");
    if (stmt.condition)
      throw Error(stmt.condition->span, "a whole '{}' block cannot have a condition",
                  stmt.keyword.text);
    for (const Stmt &inner : stmt.body)
      lines.push_back({&inner, isLoop ? Context::InLoop : Context::Train, level, level});
  }
  if (loop && loop->value)
    layout.loop = {loop, Context::InLoop, level, level};
  if (loop && loop->keyword.text == "flow")
    layout.flow = layout.loop;
  if (loop && !layout.loop)
    throw Error(loop->keyword.span, "this loop has no cap")
        .help("write 'iterate at most N { ... }'");
  if (train)
    layout.train = train;
  return lines;
}

/// Merges one child's lines into those that it inherits.
class Extension {
public:
  Extension(std::vector<Line> inherited, std::vector<Line> own, bool hasOwnLoop,
            const Loader &loader)
      : inherited(std::move(inherited)), own(std::move(own)), hasOwnLoop(hasOwnLoop) {
    for (const auto *group : {&this->inherited, &this->own}) {
      for (const Line &line : *group) {
        uses.emplace(line.stmt, Uses(*line.stmt, loader));
        if (line.stmt->kind == StmtKind::State)
          states.insert(line.stmt->name.text);
      }
    }
  }

  std::vector<Line> merge() {
    replaceAndAdd();
    placeLooseBindings();
    std::ranges::stable_sort(merged, {}, &Line::section);
    std::vector<bool> visited(merged.size());
    std::vector<Line> ordered;
    for (size_t i = 0; i < merged.size(); ++i)
      emit(i, visited, ordered);
    return ordered;
  }

private:
  bool assigns(const Stmt &stmt) const {
    return stmt.kind == StmtKind::Assign ||
           (stmt.kind == StmtKind::Step && states.contains(stmt.name.text));
  }

  bool declares(const Stmt &stmt) const { return declaresName(stmt) && !assigns(stmt); }

  /// Statements with one key are versions of one thing. It is empty for those that only add up.
  std::string keyOf(const Stmt &stmt) const {
    if (declares(stmt))
      return stmt.name.text;
    if (assigns(stmt))
      return "= " + stmt.name.text;
    if (stmt.kind == StmtKind::Geometry)
      return "geometry ";
    bool addsUp = stmt.kind == StmtKind::Require || stmt.kind == StmtKind::Optimizer;
    return addsUp ? "" : stmt.keyword.text + " " + stmt.name.text;
  }

  /// The inherited lines that a statement replaces. A step replaces those with its label, or just
  /// the ones among them with its name; failing that, and for what it declares, the key decides.
  std::vector<size_t> replacedBy(const Stmt &stmt) const {
    std::string key = keyOf(stmt);
    std::vector<size_t> byKey, byLabel, byBoth;
    for (size_t i = 0; i < inherited.size(); ++i) {
      const Stmt &old = *inherited[i].stmt;
      bool sameKey = !key.empty() && keyOf(old) == key;
      if (sameKey)
        byKey.push_back(i);
      if (stmt.kind != StmtKind::Step || old.kind != stmt.kind ||
          old.keyword.text != stmt.keyword.text)
        continue;
      byLabel.push_back(i);
      if (sameKey)
        byBoth.push_back(i);
    }
    std::vector<size_t> replaced = byBoth.empty() ? byLabel : byBoth;
    if (replaced.empty() || declares(stmt))
      replaced.insert(replaced.end(), byKey.begin(), byKey.end());
    return replaced;
  }

  /// The section that a line's kind or its block dictates, if any does.
  std::optional<Context> fixedSection(const Line &line) const {
    if (line.section == Context::InLoop || line.section == Context::Train)
      return line.section;
    switch (line.stmt->kind) {
    case StmtKind::Step:
    case StmtKind::Assign:
    case StmtKind::Repeat:
    case StmtKind::Halt:
      return Context::InLoop;
    case StmtKind::Parameter:
    case StmtKind::State:
    case StmtKind::Input:
    case StmtKind::Geometry:
      return Context::BeforeLoop;
    case StmtKind::Readout:
    case StmtKind::Truncation:
    case StmtKind::Restarts:
      return Context::AfterLoop;
    case StmtKind::Loss:
    case StmtKind::Setting:
      return line.section; // Misplaced, and left there to be reported.
    default:
      return std::nullopt;
    }
  }

  void replaceAndAdd() {
    std::map<size_t, std::vector<Line>> replacements;
    std::vector<Line> appended;
    for (Line line : own) {
      std::optional<Context> fixed = fixedSection(line);
      std::vector<size_t> replaced = replacedBy(*line.stmt);
      for (size_t i : replaced) {
        replacements.try_emplace(i);
        if (keyOf(*inherited[i].stmt) == keyOf(*line.stmt))
          line.home = inherited[i].home;
      }
      StmtKind kind = line.stmt->kind;
      if (!replaced.empty() &&
          (!fixed || kind == StmtKind::Option || *fixed == inherited[replaced.front()].section)) {
        line.section = inherited[replaced.front()].section;
        replacements[replaced.front()].push_back(line);
        continue;
      }
      line.section = fixed.value_or(kind == StmtKind::Metric ? Context::AfterLoop : line.section);
      added.insert(line.stmt);
      if (!fixed && !hasOwnLoop && (kind == StmtKind::Let || kind == StmtKind::Function))
        loose.insert(line.stmt);
      bool comesFirst = kind == StmtKind::Geometry || line.stmt->keyword.text == "inject";
      (comesFirst ? merged : appended).push_back(line);
    }
    for (size_t i = 0; i < inherited.size(); ++i) {
      if (auto found = replacements.find(i); found != replacements.end())
        std::ranges::copy(found->second, std::back_inserter(merged));
      else
        merged.push_back(inherited[i]);
    }
    std::ranges::copy(appended, std::back_inserter(merged));
  }

  /// A new binding with no block to show where it belongs stays before the loop, unless it reads
  /// something that may differ later. Then it joins the section of its first use.
  void placeLooseBindings() {
    NameSet varying = states;
    varying.insert("iteration");
    std::vector<Line *> moving;
    for (Line &line : merged) {
      const Uses &used = uses.at(line.stmt);
      bool moves = loose.contains(line.stmt) && !used.instantiates && used.anyOf(varying);
      if (moves)
        moving.push_back(&line);
      if (declares(*line.stmt) &&
          (moves || used.instantiates || line.stmt->keyword.text == "target" ||
           line.section != Context::BeforeLoop))
        varying.insert(line.stmt->name.text);
    }
    for (auto line = moving.rbegin(); line != moving.rend(); ++line) {
      std::optional<Context> first;
      for (const Line &user : merged)
        if (&user != *line && user.level == (*line)->level &&
            uses.at(user.stmt).names.contains((*line)->stmt->name.text))
          first = std::min(first.value_or(user.section), user.section);
      (*line)->section = first.value_or(Context::AfterLoop);
    }
  }

  /// Whether one merged line has to run before another: it declares a name that the other reads,
  /// or they meet in a state and already have this order. Lines in the parent's places have the
  /// order of those places, and a new line comes before what the child wrote after it.
  bool mustPrecede(size_t firstIndex, size_t secondIndex) const {
    const Line &first = merged[firstIndex], &second = merged[secondIndex];
    if (first.section != second.section)
      return false;
    const Stmt &a = *first.stmt, &b = *second.stmt;
    bool isRead = uses.at(&b).names.contains(a.name.text);
    if (declares(a) && isRead && first.home <= second.level)
      return true;
    bool inOrder = added.contains(&a)
                       ? first.level == second.level && a.keyword.span.begin < b.keyword.span.begin
                       : !added.contains(&b) && firstIndex < secondIndex;
    auto feeds = [&](const Stmt &writer, const Stmt &reader) {
      return !declares(writer) && uses.at(&reader).anyOf(uses.at(&writer).assigned);
    };
    return inOrder && (feeds(a, b) || feeds(b, a));
  }

  void emit(size_t index, std::vector<bool> &visited, std::vector<Line> &ordered) const {
    if (visited[index])
      return;
    visited[index] = true;
    for (size_t other = 0; other < merged.size(); ++other)
      if (!visited[other] && mustPrecede(other, index))
        emit(other, visited, ordered);
    ordered.push_back(merged[index]);
  }

  std::vector<Line> inherited, own, merged;
  bool hasOwnLoop;
  std::map<const Stmt *, Uses> uses;
  NameSet states;
  std::set<const Stmt *> added; ///< The child's statements that took no inherited place.
  std::set<const Stmt *> loose; ///< Those of them whose section is still to be found.
};

/// The solver and those that it extends, oldest first.
std::vector<const Stmt *> ancestry(const Stmt &solver, Loader &loader) {
  std::vector<const Stmt *> chain = {&solver};
  while (!chain.front()->annotation.text.empty()) {
    const Identifier &name = chain.front()->annotation;
    const Stmt *parent = loader.find(name);
    if (!parent)
      throw loader.missingImport(name).value_or(
          Error(name.span, "unknown solver '{}'", name.text)
              .suggest(name.text, loader.globalsVisibleFrom(name.span)));
    if (parent->kind != StmtKind::Solver)
      throw Error(name.span, "only a solver can be extended, and '{}' is not one", name.text);
    if (std::ranges::count(chain, parent))
      throw Error(name.span, "the solver '{}' extends itself", name.text)
          .help("give the variant a name of its own");
    if (std::ssize(chain) >= limits::nesting)
      throw Error(name.span, "'extends' is nested more than {} deep", limits::nesting);
    chain.insert(chain.begin(), parent);
  }
  return chain;
}

} // namespace

std::set<std::string> Layout::namesRead(const Loader &loader) const {
  NameSet names;
  for (const Line &line : lines)
    names.merge(Uses(*line.stmt, loader).names);
  names.merge(Uses(*loop->stmt, loader).names);
  for (const Stmt *solver : solvers) {
    Stmt header; // Without the formals, which would hide the sizes that it reads.
    header.arguments = solver->arguments;
    for (const Formal &size : solver->formals)
      header.extras.push_back(size.fallback);
    names.merge(Uses(header, loader).names);
  }
  return names;
}

Span Layout::usersLine(const Line &line) const {
  Span span = (line.stmt->name.text.empty() ? line.stmt->keyword : line.stmt->name).span;
  for (size_t level = line.level + 1; !span.isUsers(); ++level)
    span = solvers[level]->annotation.span;
  return span;
}

void Layout::trace(Error &error, size_t level) const {
  while (++level < solvers.size())
    error.reachedFrom(solvers[level]->annotation.span,
                      text("in the solver that '{}' extends", solvers[level]->name.text));
}

Layout layOut(const Stmt &solver, Loader &loader) {
  Layout layout;
  layout.solvers = ancestry(solver, loader);
  for (size_t level = 0; level < layout.solvers.size(); ++level) {
    std::vector<Line> own = linesOf(level, layout);
    if (std::ssize(own) + std::ssize(layout.lines) > limits::statements)
      throw Error(solver.name.span, "this solver has more than {} statements", limits::statements);
    bool hasOwnLoop =
        std::ranges::count(layout.solvers[level]->body, StmtKind::Iterate, &Stmt::kind);
    layout.lines = level == 0 ? own : Extension(layout.lines, own, hasOwnLoop, loader).merge();
  }
  if (!layout.loop)
    throw Error(solver.name.span, "the solver '{}' has no loop", solver.name.text)
        .help("add 'iterate at most N { ... }'");

  // Optimiser lines come last, with a child's ahead of its parent's.
  std::ranges::stable_sort(layout.lines, {}, [&](const Line &line) {
    bool isOptimizer = line.stmt->kind == StmtKind::Optimizer;
    return std::pair(line.section, isOptimizer ? layout.solvers.size() - line.level : 0);
  });
  return layout;
}

} // namespace loop::lang
