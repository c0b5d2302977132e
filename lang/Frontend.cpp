// Elaborates a solver in both modes, and joins the two into one program.
#include "lang/Frontend.h"

#include "lang/Solver.h"

#include <algorithm>

namespace loop::lang {
namespace {

/// Throws unless each of `these` parameters is also among `those`, in the same form.
void checkShared(const std::vector<DeclaredParameter> &these,
                 const std::vector<DeclaredParameter> &those) {
  std::map<std::string, const DeclaredParameter *> byName;
  for (const DeclaredParameter &parameter : those)
    byName[parameter.name] = &parameter;
  for (const DeclaredParameter &parameter : these) {
    const DeclaredParameter *twin = byName[parameter.name];
    if (!twin || twin->shape != parameter.shape || twin->unit != parameter.unit)
      throw Error(parameter.declared, "the parameter '{}' differs between training and solving",
                  parameter.name)
          .help("declare it in the same way in both, and put only its uses under 'if training'");
  }
}

void addOptions(Program &program, const std::vector<DeclaredOption> &options) {
  std::map<std::string, double> known;
  for (const Option &option : program.options)
    known[option.name] = option.value;
  for (const DeclaredOption &option : options) {
    if (!known.contains(option.name))
      program.options.push_back(option);
    else if (known[option.name] != option.value)
      throw Error(option.declared, "the default of '{}' differs between training and solving",
                  option.name)
          .help("declare two options, and choose between them with 'if training'");
  }
}

void addInputs(Program &program, const std::vector<DeclaredInput> &inputs) {
  for (const DeclaredInput &input : inputs) {
    auto known = std::ranges::find(program.inputs, input.name, &Input::name);
    if (known == program.inputs.end())
      program.inputs.push_back(input);
    else if (known->shape != input.shape || known->element != input.element)
      throw Error(input.declared, "the input '{}' differs between training and solving",
                  input.name);
  }
}

/// Bounds each input by the smallest table that its tokens index.
void limitTokens(Program &program, const Routine &routine) {
  for (const Node &node : routine.nodes) {
    if (node.op != Op::Gather)
      continue;
    const Node *tokens = &routine.nodes[node.operands[1]];
    while (tokens->op != Op::Input)
      tokens = &routine.nodes[tokens->operands[0]];
    int64_t rows = routine.nodes[node.operands[0]].shape[0];
    int64_t &limit = std::ranges::find(program.inputs, tokens->name, &Input::name)->limit;
    limit = limit == 0 ? rows : std::min(limit, rows);
  }
}

/// The input that a table is looked up by, if it is put to no other use.
std::string onlyIndex(const Routine &routine, const std::string &table) {
  auto isTable = [&](NodeId id) {
    return routine.nodes[id].op == Op::Parameter && routine.nodes[id].name == table;
  };
  std::set<std::string> indices;
  for (const Node &node : routine.nodes)
    if (std::ranges::any_of(node.operands, isTable)) {
      bool byInput = node.op == Op::Gather && routine.nodes[node.operands[1]].op == Op::Input;
      indices.insert(byInput ? routine.nodes[node.operands[1]].name : "");
    }
  bool isResult = std::ranges::any_of(routine.outputs, isTable, &Output::value) ||
                  std::ranges::any_of(routine.states, isTable, &State::initial) ||
                  std::ranges::any_of(routine.states, isTable, &State::next);
  return indices.size() == 1 && !isResult ? *indices.begin() : "";
}

void addDeclarations(Program &program, const Elaboration &mode) {
  const Evaluator &evaluator = mode.evaluator;
  program.parameters.assign(evaluator.parameters.begin(), evaluator.parameters.end());
  addOptions(program, evaluator.options);
  addInputs(program, evaluator.inputs);
  limitTokens(program, mode.routine);
}

Program elaborate(const Request &request, Loader &loader) {
  const Stmt &solver = loader.solver(request.solver);
  Layout layout = layOut(solver, loader);
  Program program;
  program.solver = solver.name.text;
  program.sources = loader.sources();

  Elaboration solve(layout, loader, request.sizes, /*forTraining=*/false);
  addDeclarations(program, solve);
  program.sizes = solve.sizes.values;
  program.solve = std::move(solve.routine);
  std::vector<Output> initialValues;
  for (const DeclaredParameter &parameter : solve.evaluator.parameters)
    initialValues.push_back({OutputKind::Parameter, parameter.name, parameter.initial});
  solve.evaluator.graph.extractInto(program.initialize, initialValues);
  solve.evaluator.graph.extractInto(program.settings, solve.solveSettings);
  if (!layout.train)
    return program;

  Elaboration train(layout, loader, request.sizes, /*forTraining=*/true);
  checkShared(solve.evaluator.parameters, train.evaluator.parameters);
  checkShared(train.evaluator.parameters, solve.evaluator.parameters);
  addDeclarations(program, train);
  program.optimizers = train.training.optimizers;
  for (Parameter &parameter : program.parameters)
    if (parameter.optimizer >= 0 && program.optimizers[parameter.optimizer] == "sign_descent")
      parameter.indexedBy = onlyIndex(train.routine, parameter.name);
  program.train = std::move(train.routine);
  train.evaluator.graph.extractInto(program.settings, train.training.settings);
  return program;
}

} // namespace

std::optional<Program> check(const Request &request, std::ostream &errors) {
  Loader loader; // It owns the sources that an error points into.
  try {
    loader.loadMain(request.path);
    return elaborate(request, loader);
  } catch (const Error &error) {
    error.print(errors);
    return std::nullopt;
  }
}

} // namespace loop::lang
