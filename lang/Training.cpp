#include "lang/Training.h"

#include <algorithm>
#include <cmath>

namespace loop::lang {
namespace {

using Defaults = std::vector<std::pair<std::string, double>>;

const Defaults defaultSettings = {{"batch", 16},       {"steps", 1000}, {"segment_length", 6},
                                  {"max_segments", 1}, {"ema", 0},      {"schedule", 1}};

/// The arguments that follow `lr`.
const std::map<std::string, Defaults> optimizerArguments = {
    {"adamw", {{"decay", 0}, {"beta1", 0.9}, {"beta2", 0.95}, {"epsilon", 1e-8}}},
    {"adam_atan2",
     {{"decay", 0}, {"beta1", 0.9}, {"beta2", 0.95}, {"gain", 1}, {"debias_step", 0}}},
    {"muon", {{"decay", 0}, {"momentum", 0.95}}},
    {"sign_descent", {{"decay", 0}}},
};

} // namespace

Tensor countSetting(Graph &graph, const Operand &operand, const std::string &name, int least) {
  auto count = operand.value.asNumber();
  if (count && (*count < least || std::isinf(*count) || *count != std::floor(*count)))
    throw operand.mismatch(text("a whole number of at least {} for '{}'", least, name));
  Tensor value = graph.scalar(operand, text("'{}'", name));
  graph.forbid(~OnOption, value, operand.span, text("'{}' can use only sizes and options", name));
  return value;
}

Tensor Training::rateSetting(const Operand &operand, const std::string &name) {
  Tensor value = evaluator.graph.scalar(operand, text("'{}'", name));
  evaluator.graph.forbid(~(OnOption | OnStep), value, operand.span,
                         text("'{}' can use only sizes, options, 'step' and 'steps'", name));
  return value;
}

void Training::set(const std::string &name, const Tensor &value) {
  settings.push_back({OutputKind::Setting, name, value.node});
}

void Training::addSetting(const Stmt &stmt, Scope &scope) {
  const auto &[keyword, span] = stmt.keyword;
  if (auto [first, isNew] = given.emplace(keyword, span); !isNew)
    throw Error(span, "'{}' is set twice", keyword).note(first->second, "it is first set here");
  auto setCount = [&](const std::string &name, const Expr &expr) {
    set(name, countSetting(evaluator.graph, evaluator.evaluate(expr, scope), name));
  };
  if (stmt.kind == StmtKind::Truncation)
    return set("gradient_length",
               countSetting(evaluator.graph, evaluator.evaluate(*stmt.value, scope), "last", 0));
  if (keyword == "ema" || keyword == "schedule" || keyword == "clip")
    return set(keyword, rateSetting(evaluator.evaluate(*stmt.value, scope), keyword));
  setCount(keyword == "segments" ? "segment_length" : keyword, *stmt.value);
  if (!stmt.extras.empty())
    setCount("max_segments", *stmt.extras.front());
}

void Training::addOptimizer(const Stmt &stmt, Scope &scope) {
  const auto &[kind, span] = stmt.keyword;
  auto defaults = optimizerArguments.find(kind);
  if (defaults == optimizerArguments.end()) {
    Names known;
    for (const auto &[name, arguments] : optimizerArguments)
      known.push_back(name);
    throw Error(span, "unknown optimiser '{}'", kind).offer(kind, known);
  }
  Names signature = {"lr"};
  for (const auto &[name, fallback] : defaults->second)
    signature.push_back(name + "=");
  std::vector<NamedOperand> arguments = evaluator.evaluate(stmt.arguments, scope);
  Call call(evaluator, kind, signature, arguments, span);

  int index = static_cast<int>(optimizers.size());
  optimizers.push_back(kind);
  for (size_t i = 0; i < signature.size(); ++i)
    set(text("optimizer.{}.{}", index, call.formal(i)),
        call.has(i) ? rateSetting(call[i], call.formal(i))
                    : evaluator.graph.constant(defaults->second[i - 1].second));
  if (stmt.extras.empty() && !takesTheRest)
    takesTheRest = index;
  for (const ExprPtr &selection : stmt.extras)
    take(evaluator.evaluate(*selection, scope), index);
}

void Training::take(const Operand &selection, int optimizer) {
  if (selection.value.get<List>()) {
    evaluator.chargeFor(selection);
    for (const Operand &item : selection.items())
      take(item, optimizer);
    return;
  }
  auto *instance = selection.value.get<Instance>();
  auto *tensor = selection.value.get<Tensor>();
  if (!instance && !(tensor && evaluator.graph.node(*tensor).op == Op::Parameter))
    throw selection.mismatch("a parameter, an instance of a module, or a list of these");
  evaluator.charge(std::ssize(evaluator.parameters), selection.span);
  for (DeclaredParameter &parameter : evaluator.parameters) {
    bool named = instance ? parameter.name.starts_with(instance->members->prefix)
                          : parameter.name == evaluator.graph.node(*tensor).name;
    if (named && !instance && !parameter.trainable)
      throw Error(selection.span, "'{}' is a buffer, which is never trained", parameter.name)
          .note(parameter.declared, "it is declared here");
    if (named && parameter.trainable && parameter.optimizer < 0)
      parameter.optimizer = optimizer;
  }
}

void Training::finish(Span block, const std::optional<Tensor> &segmentLength) {
  evaluator.graph.here = block;
  if (segmentLength && !given.contains("segments"))
    set("segment_length", *segmentLength);
  for (const auto &[name, fallback] : defaultSettings)
    if (!std::ranges::count(settings, name, &Output::name))
      set(name, evaluator.graph.constant(fallback));
  for (DeclaredParameter &parameter : evaluator.parameters) {
    if (!parameter.trainable || parameter.optimizer >= 0)
      continue;
    if (!takesTheRest)
      throw Error(block, "no optimiser takes the parameter '{}'", parameter.name)
          .note(parameter.declared, "it is declared here")
          .help("add a line without 'for', such as adamw(lr = 1e-3), or make it a 'buffer'");
    parameter.optimizer = *takesTheRest;
  }
}

} // namespace loop::lang
