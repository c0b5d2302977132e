// The functions and constants that the compiler itself provides, and how arguments reach them.
#pragma once

#include "lang/Graph.h"

#include <functional>

namespace loop::lang {

class Evaluator;

struct NamedOperand : Operand {
  Identifier name; ///< As in Argument.
};

/// The names of some Arguments or NamedOperands.
template <typename Named>
std::vector<Identifier> labelsOf(const std::vector<Named> &items) {
  std::vector<Identifier> labels;
  labels.reserve(items.size());
  for (const Named &item : items)
    labels.push_back(item.name);
  return labels;
}

/// The index of each formal's argument, if it has one. Only the first `positional` formals can be
/// given without their names.
std::vector<std::optional<size_t>> matchArguments(const std::vector<Identifier> &labels,
                                                  const Names &formals, size_t positional,
                                                  const std::string &callee);

/// "argument 'x' of 'f'"
std::string describeArgument(const std::string &callee, const std::string &formal);

Error missingArgument(Span call, const std::string &callee, const std::string &formal);

/// The arguments of one call, by their place in the signature.
class Call {
public:
  /// In a signature, `x` is required, `x?` is optional, and `x=` is optional and needs its name.
  Call(Evaluator &evaluator, const std::string &callee, const Names &signature,
       const std::vector<NamedOperand> &arguments, Span span);

  Evaluator &evaluator;
  Graph &graph;
  const std::string &callee;
  const Span span;

  bool has(size_t index) const { return operands[index] != nullptr; }
  const Operand &operator[](size_t index) const { return *operands[index]; }
  Tensor floats(size_t index) const { return graph.floats((*this)[index]); }
  const std::string &formal(size_t index) const { return formals[index]; }

private:
  Names formals;
  std::vector<const Operand *> operands;
};

struct Builtin {
  std::string name;
  Names signature; ///< Empty for a constant, whose name alone runs it.
  std::function<Value(const Call &)> run;
};

using BuiltinTable = std::vector<Builtin>;

BuiltinTable geometryBuiltins();
BuiltinTable gradientBuiltins();
BuiltinTable listBuiltins();
BuiltinTable mathBuiltins();
BuiltinTable shapeBuiltins();
BuiltinTable solverBuiltins();

const std::map<std::string, Builtin> &allBuiltins();

/// A draw of the shape in argument 0, with the lifetime in argument 1.
Tensor draw(const Call &call, Op distribution);
Tensor draw(Evaluator &evaluator, Op distribution, const Shape &shape, std::string_view per);

} // namespace loop::lang
