#include "lang/Sizes.h"

#include "lang/Parser.h"

#include <algorithm>

namespace loop::lang {
namespace {

struct Size {
  const Formal *formal;
  size_t level;
  ExprPtr value;     ///< Null while nothing has given it one.
  size_t valueLevel; ///< Whose scope `value` is evaluated in.

  const std::string &name() const { return formal->name.text; }
};

bool isString(const ExprPtr &expr) {
  return expr && expr->kind == ExprKind::Literal &&
         std::holds_alternative<std::string>(expr->literal);
}

/// Oldest solver first. A child passes a size to an ancestor by an argument of `extends`, or by
/// declaring a size of the same name.
std::vector<Size> collectSizes(const Layout &layout) {
  std::vector<Size> sizes;
  std::map<std::string, size_t> newest;
  for (size_t level = 0; level < layout.solvers.size(); ++level) {
    const Stmt &solver = *layout.solvers[level];
    auto pass = [&](const std::string &name, const ExprPtr &value) {
      sizes[newest[name]].value = value;
      sizes[newest[name]].valueLevel = level;
    };
    for (const Formal &formal : solver.formals) {
      auto reference = std::make_shared<Expr>();
      reference->kind = ExprKind::Name;
      reference->name = formal.name;
      reference->span = formal.name.span;
      if (newest.contains(formal.name.text))
        pass(formal.name.text, reference);
    }

    if (level > 0) {
      Names formals = formalsOf(*layout.solvers[level - 1]);
      size_t positional = formals.size();
      for (const auto &[name, index] : newest)
        if (sizes[index].level + 1 < level)
          formals.push_back(name);
      auto matches =
          matchArguments(labelsOf(solver.arguments), formals, positional, solver.annotation.text);
      for (size_t i = 0; i < formals.size(); ++i)
        if (matches[i])
          pass(formals[i], solver.arguments[*matches[i]].value);
    }

    for (const Formal &formal : solver.formals) {
      newest[formal.name.text] = sizes.size();
      sizes.push_back({&formal, level, formal.fallback, level});
    }
  }
  return sizes;
}

/// Where a string is due, bare text that names no global is that string.
ExprPtr parseOverride(const Size &size, const std::string &written, Loader &loader) {
  const Source &source = loader.addSnippet("-D " + size.name(), written);
  Span all{&source, 0, source.text.size()};
  if (!(isString(size.value) || isString(size.formal->fallback)) || written.starts_with('"') ||
      loader.find({written, all}))
    return parseExpression(source);
  auto literal = std::make_shared<Expr>();
  literal->span = all;
  literal->literal = written;
  return literal;
}

void applyOverrides(std::vector<Size> &sizes, const SizeList &overrides, const Layout &layout,
                    Loader &loader) {
  for (const auto &[name, written] : overrides) {
    auto size = std::ranges::find(sizes.rbegin(), sizes.rend(), name, &Size::name);
    if (size != sizes.rend()) {
      size->value = parseOverride(*size, written, loader);
      size->valueLevel = layout.solvers.size() - 1;
      continue;
    }
    Error error({}, "the solver '{}' has no size '{}'", layout.solvers.back()->name.text, name);
    Names known(sizes.size());
    std::ranges::transform(sizes, known.begin(), &Size::name);
    error.offer(name, known);
    for (const Line &line : layout.lines)
      if (line.stmt->kind == StmtKind::Option && line.stmt->name.text == name)
        error.help(
            text("'{0}' is an option: set it at run time with --set {0}={1}", name, written));
    throw error;
  }
}

} // namespace

BoundSizes bindSizes(Evaluator &evaluator, const Layout &layout, const SizeList &overrides) {
  std::vector<Size> sizes = collectSizes(layout);
  applyOverrides(sizes, overrides, layout, evaluator.loader);

  BoundSizes bound;
  while (bound.scopes.size() < layout.solvers.size())
    bound.scopes.push_back(
        &evaluator.newScope(bound.scopes.empty() ? nullptr : bound.scopes.back()));
  for (const Size &size : sizes) {
    if (!size.formal->annotation.text.empty())
      throw Error(size.formal->annotation.span, "a size takes no type: it has that of its value");
    if (!size.value)
      throw Error(size.formal->name.span, "the size '{}' has no value", size.name())
          .help(text("give it a default, or pass -D {}=VALUE", size.name()));
    evaluator.define(*bound.scopes[size.level], size.formal->name,
                     Binding::Deferred{size.value, bound.scopes[size.valueLevel]});
  }

  for (const Size &size : sizes) {
    evaluator.usersLine = layout.solvers.back()->name.span;
    try {
      Operand value{evaluator.lookup(size.formal->name, *bound.scopes[size.level]),
                    size.value->span};
      if (!value.value.isStatic())
        throw value.mismatch("a size known at compile time");
      std::erase_if(bound.values, [&](const auto &older) { return older.first == size.name(); });
      bound.values.emplace_back(size.name(), spell(value.value));
    } catch (Error &error) {
      layout.trace(error, size.valueLevel);
      throw;
    }
  }
  return bound;
}

} // namespace loop::lang
