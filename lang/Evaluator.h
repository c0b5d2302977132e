// Runs a program at compile time: static values are computed, functions and modules are inlined,
// and tensor operations become nodes of the graph. Names.cpp, Expressions.cpp, Calls.cpp,
// Statements.cpp and Loops.cpp each implement a part.
#pragma once

#include "lang/Builtins.h"
#include "lang/Geometry.h"
#include "lang/Loader.h"

#include <set>

namespace loop::lang {

struct Binding {
  /// The value of a size or a global, computed at its first use.
  struct Deferred {
    ExprPtr expr;
    Scope *scope;
    bool underway = false;
  };
  /// A declaration whose condition is false, or a target outside training.
  struct Absent {
    const Stmt *declaration;
  };
  /// A declaration with an error in it. Whatever uses it is given up in silence.
  struct Failed {};

  std::variant<Value, StateSlot *, Deferred, Absent, Failed> meaning;
  Span declared;
};

struct Scope {
  Scope *parent = nullptr;
  std::string prefix = {}; ///< Of the paths of what it declares: `f.0.` in that instance.
  std::map<std::string, Binding> bindings = {};

  /// Throws AlreadyReported if the binding has failed.
  Binding *find(const std::string &name);
};

/// Where a statement stands.
enum class Context { Function, Module, Repeat, BeforeLoop, InLoop, AfterLoop, Train };

struct DeclaredParameter : Parameter {
  NodeId initial = 0;
  Span declared, usersLine;
};

struct DeclaredOption : Option {
  Span declared, usersLine;
};

struct DeclaredInput : Input {
  Span declared;
};

class Evaluator {
public:
  Evaluator(Loader &loader, bool training)
      : loader(loader), reporter(loader.reporter), training(training) {}

  Loader &loader;
  Reporter &reporter;
  const bool training;
  Graph graph;
  Geometry geometry;
  std::vector<DeclaredParameter> parameters;
  std::vector<DeclaredOption> options;
  std::vector<DeclaredInput> inputs;

  /// The innermost statement, call or `extends` outside the stdlib that led here.
  Span usersLine;
  /// The path of the solver's or module's binding under evaluation, which names its draws.
  std::string bindingPath;
  bool inInitializer = false;
  /// While a gradient rule is evaluated, the states that are its own, and so all it can assign.
  std::optional<std::set<const StateSlot *>> ruleStates;

  /// Counts work against the limit.
  void charge(int64_t amount, Span span);
  /// Counts the work of going through a value, if it is a list.
  void chargeFor(const Operand &operand);

  // Names.cpp
  Scope &newScope(Scope *parent);
  void define(Scope &scope, const Identifier &name, decltype(Binding::meaning) meaning);
  /// Marks the name that a statement with an error would have defined, if any.
  void markFailed(const Stmt &stmt, Scope &scope, Scope &home);
  Value lookup(const Identifier &name, Scope &scope);
  Value read(Binding &binding, const Identifier &name);

  // Expressions.cpp
  Operand evaluate(const Expr &expr, Scope &scope);
  std::vector<NamedOperand> evaluate(const std::vector<Argument> &arguments, Scope &scope);

  // Calls.cpp
  Value call(const Operand &callee, const std::vector<NamedOperand> &arguments, Span span);

  /// A function of one argument that the compiler makes, as `vjp` does.
  Value makeFunction(std::string name, std::function<Value(const Call &)> run);

  // Statements.cpp
  /// Checks that a statement may stand here, and says whether its condition holds.
  bool admit(const Stmt &stmt, Context context, Scope &scope, Scope &home);
  /// Runs an admitted statement that is not particular to solvers. It reads names from `scope`
  /// and defines them in `home`, which differ when it replaces a statement of a parent solver.
  void execute(const Stmt &stmt, Context context, Scope &scope, Scope &home);

private:
  Value carryOut(const Value &value, const std::string &name, Span span);
  Binding &global(const Stmt &declaration, Span use);
  Error unknownName(const Identifier &name, Scope &scope);

  Value compute(const Expr &expr, Scope &scope);
  Value evaluateItem(const Expr &expr, Scope &scope, const std::string &label);
  Value evaluateBinary(const Expr &expr, Scope &scope);
  Value evaluateList(const Expr &expr, Scope &scope);
  Value evaluateCall(const Expr &expr, Scope &scope);
  Value evaluateIndex(const Expr &expr, Scope &scope);
  Value member(const Operand &object, const Identifier &name);

  Value callClosure(const Closure &closure, const std::vector<NamedOperand> &arguments, Span span);
  Value runFunction(const Stmt &function, Scope &scope);
  Value instantiate(const Stmt &module, Scope &scope);
  void checkAnnotation(const Identifier &annotation, const Operand &operand,
                       const std::string &function, const std::string &formal);

  // Loops.cpp
  void unroll(const Stmt &repeat, Context context, Scope &scope);
  Value evaluateLoopMap(const Expr &expr, Scope &scope);

  void declareParameter(const Stmt &stmt, Scope &scope, Scope &home);
  void declareState(const Stmt &stmt, const std::string &path, Scope &scope, Scope &home);
  void assign(const Stmt &stmt, Context context, Scope &scope);

  std::deque<Scope> scopes;
  std::map<const Stmt *, Binding> globals;
  /// The path that a module instantiated now would get; empty where none may be.
  std::string instancePath;
  std::set<std::string> instancePaths;
  bool inFunction = false;
  /// Where to record the states that are assigned, in the rounds of a `repeat` that have no
  /// gradient.
  std::set<StateSlot *> *assignedStates = nullptr;
  /// Whether an instance made now would last only as long as a call, and so can own only states.
  bool transient = false;
  std::deque<Builtin> madeFunctions;
  int64_t work = 0, evaluationDepth = 0, callDepth = 0;
};

} // namespace loop::lang
