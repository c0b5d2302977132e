// Scopes, and what a name gives when it is read.
#include "lang/Evaluator.h"

#include "lang/Limits.h"

namespace loop::lang {
namespace {

const std::map<std::string_view, std::string_view> namesFromElsewhere = {
    {"torch", "the function's name alone"},
    {"np", "the function's name alone"},
    {"ones", "full(dims, 1)"},
    {"randn", "normal(dims)"},
    {"rand", "uniform(dims)"},
    {"relu", "maximum(x, 0)"},
    {"pow", "a ** b"},
    {"cat", "concat(list, axis)"},
    {"detach", "stop_gradient(x)"},
    {"inf", "'infinity'"},
    {"None", "'new' for a new axis"},
};

} // namespace

Binding *Scope::find(const std::string &name) {
  for (Scope *scope = this; scope; scope = scope->parent) {
    auto entry = scope->bindings.find(name);
    if (entry == scope->bindings.end())
      continue;
    if (std::holds_alternative<Binding::Failed>(entry->second.meaning))
      throw AlreadyReported();
    return &entry->second;
  }
  return nullptr;
}

Scope &Evaluator::newScope(Scope *parent) { return scopes.emplace_back(parent); }

void Evaluator::define(Scope &scope, const Identifier &name, decltype(Binding::meaning) meaning) {
  auto earlier = scope.bindings.find(name.text);
  if (earlier == scope.bindings.end() ||
      std::holds_alternative<Binding::Absent>(earlier->second.meaning)) {
    scope.bindings[name.text] = {std::move(meaning), name.span};
  } else if (std::holds_alternative<Binding::Failed>(earlier->second.meaning)) {
    throw AlreadyReported();
  } else if (!std::holds_alternative<Binding::Absent>(meaning)) {
    throw Error(name.span, "'{}' is already defined", name.text)
        .note(earlier->second.declared, "the first definition is here")
        .help("choose another name: only a state can change its value");
  }
}

void Evaluator::markFailed(const Stmt &stmt, Scope &scope, Scope &home) {
  if (!declaresName(stmt))
    return;
  // A name that has a meaning keeps it. A step may have assigned a state from further out.
  for (Scope *outer = stmt.kind == StmtKind::Step ? &scope : &home; outer; outer = outer->parent)
    if (auto known = outer->bindings.find(stmt.name.text);
        known != outer->bindings.end() &&
        !std::holds_alternative<Binding::Absent>(known->second.meaning))
      return;
  home.bindings[stmt.name.text] = {Binding::Failed{}, stmt.name.span};
}

Value Evaluator::lookup(const Identifier &name, Scope &scope) {
  if (Binding *local = scope.find(name.text))
    return read(*local, name);
  if (const Stmt *declaration = loader.find(name))
    return read(global(*declaration, name.span), name);
  auto builtin = allBuiltins().find(name.text);
  if (builtin == allBuiltins().end())
    throw unknownName(name, scope);
  if (builtin->second.signature.empty())
    return call({&builtin->second, name.span}, {}, name.span);
  return &builtin->second;
}

Binding &Evaluator::global(const Stmt &declaration, Span use) {
  if (declaration.kind == StmtKind::Solver)
    throw Error(use, "the solver '{}' is not a value", declaration.name.text)
        .help("build on it with 'extends'");
  auto [entry, isNew] = globals.try_emplace(&declaration, Value(Closure{&declaration, nullptr}),
                                            declaration.name.span);
  if (isNew && declaration.kind == StmtKind::Let)
    entry->second.meaning = Binding::Deferred{declaration.value, &newScope(nullptr)};
  return entry->second;
}

Value Evaluator::read(Binding &binding, const Identifier &name) {
  graph.here = name.span;
  if (auto *state = std::get_if<StateSlot *>(&binding.meaning))
    return graph.read(**state);
  if (auto *absent = std::get_if<Binding::Absent>(&binding.meaning)) {
    if (absent->declaration->keyword.text == "target" && !training)
      throw Error(name.span, "the target '{}' exists only in training", name.text)
          .note(binding.declared, "it is declared here")
          .help("use it in the 'train' block, or under 'if training'");
    throw Error(name.span, "'{}' does not exist here, since its declaration was skipped", name.text)
        .note(absent->declaration->condition->span, "this condition is false")
        .help("put this use under the same condition");
  }
  if (auto *deferred = std::get_if<Binding::Deferred>(&binding.meaning)) {
    if (deferred->underway)
      throw Error(name.span, "'{}' is defined in terms of itself", name.text);
    Override outsideLoop(graph.place, Place::BeforeLoop);
    Override outsideInitializer(inInitializer, false);
    Override noInstances(instancePath, "");
    Override ownDraws(bindingPath, name.text);
    binding.meaning = [&] {
      Override underway(deferred->underway, true);
      return evaluate(*deferred->expr, *deferred->scope).value;
    }();
  }
  const auto &value = std::get<Value>(binding.meaning);
  return graph.place == Place::AfterLoop ? carryOut(value, name.text, name.span) : value;
}

Value Evaluator::carryOut(const Value &value, const std::string &name, Span span) {
  if (auto *tensor = value.get<Tensor>())
    return graph.carryOut(*tensor, name);
  auto *list = value.get<List>();
  if (!list || !list->holdsTensor())
    return value;
  charge(std::ssize(list->items()), span);
  std::vector<Value> items;
  for (const Value &item : list->items())
    items.push_back(carryOut(item, text("{}.{}", name, items.size()), span));
  return List(std::move(items), span);
}

Error Evaluator::unknownName(const Identifier &name, Scope &scope) {
  if (auto error = loader.missingImport(name))
    return *error;
  Names candidates;
  for (Scope *outer = &scope; outer; outer = outer->parent)
    for (const auto &[local, binding] : outer->bindings)
      candidates.push_back(local);
  for (std::string &global : loader.globalsVisibleFrom(name.span))
    candidates.push_back(std::move(global));
  for (const auto &[builtin, definition] : allBuiltins())
    candidates.push_back(builtin);
  Error error(name.span, "unknown name '{}'", name.text);
  if (auto habit = namesFromElsewhere.find(name.text); habit != namesFromElsewhere.end())
    return error.help(text("write {}", habit->second));
  bool followsSlashes = Span{name.span.source, 0, name.span.begin}.text().ends_with("// ");
  return error
      .help(followsSlashes ? "'//' divides; comments begin with '#'" : "define it before this line")
      .suggest(name.text, candidates);
}

void Evaluator::charge(int64_t amount, Span span) {
  if (amount > limits::work - work)
    throw Error(span, "compiling this takes more than {} steps", limits::work)
        .help("make its sizes smaller, or compute on tensors in place of long lists")
        .fatal();
  work += amount;
}

void Evaluator::chargeFor(const Operand &operand) {
  if (auto *list = operand.value.get<List>())
    charge(list->weight(), operand.span);
}

} // namespace loop::lang
