#include "lang/Builtins.h"

#include "lang/Evaluator.h"

#include <algorithm>

namespace loop::lang {

std::vector<std::optional<size_t>> matchArguments(const std::vector<Identifier> &labels,
                                                  const Names &formals, size_t positional,
                                                  const std::string &callee) {
  std::vector<std::optional<size_t>> matches(formals.size());
  for (size_t i = 0; i < labels.size(); ++i) {
    const auto &[name, span] = labels[i];
    size_t formal = i;
    if (!name.empty()) {
      formal = std::ranges::find(formals, name) - formals.begin();
      if (formal == formals.size())
        throw Error(span, "'{}' has no argument '{}'", callee, name).offer(name, formals);
    } else if (i > 0 && !labels[i - 1].text.empty()) {
      throw Error(span, "an argument that follows a named one needs a name too");
    } else if (i >= formals.size()) {
      throw Error(span, "too many arguments for {}({})", callee, join(formals));
    } else if (i >= positional) {
      throw Error(span, "this argument of '{}' needs its name", callee)
          .help(text("if it is '{0}', write '{0} = {1}'", formals[i], span.text()));
    }
    if (matches[formal])
      throw Error(span, "argument '{}' is given twice", name);
    matches[formal] = i;
  }
  return matches;
}

std::string describeArgument(const std::string &callee, const std::string &formal) {
  return text("argument '{}' of '{}'", formal, callee);
}

Error missingArgument(Span call, const std::string &callee, const std::string &formal) {
  return Error(call, "'{}' needs the argument '{}'", callee, formal);
}

Call::Call(Evaluator &evaluator, const std::string &callee, const Names &signature,
           const std::vector<NamedOperand> &arguments, Span span)
    : evaluator(evaluator), graph(evaluator.graph), callee(callee), span(span) {
  size_t positional = 0;
  for (const std::string &formal : signature) {
    formals.push_back(formal.substr(0, formal.find_first_of("?=")));
    positional += !formal.ends_with('=');
  }
  for (auto match : matchArguments(labelsOf(arguments), formals, positional, callee)) {
    const std::string &formal = formals[operands.size()];
    if (!match && formal == signature[operands.size()])
      throw missingArgument(span, callee, formal);
    operands.push_back(match ? &arguments[*match] : nullptr);
  }
  graph.here = span;
}

const std::map<std::string, Builtin> &allBuiltins() {
  static const auto all = [] {
    std::map<std::string, Builtin> byName;
    for (auto table : {geometryBuiltins, gradientBuiltins, listBuiltins, mathBuiltins,
                       shapeBuiltins, solverBuiltins})
      for (const Builtin &builtin : table())
        byName.emplace(builtin.name, builtin);
    return byName;
  }();
  return all;
}

} // namespace loop::lang
