// Elaborates a solver in both modes, and joins the two into one program.
#include "lang/Frontend.h"

#include "lang/Solver.h"
#include "lang/Usage.h"
#include "lang/Warnings.h"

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

void addDeclarations(Program &program, const Elaboration &mode) {
  const Evaluator &evaluator = mode.evaluator;
  program.parameters.assign(evaluator.parameters.begin(), evaluator.parameters.end());
  addOptions(program, evaluator.options);
  addInputs(program, evaluator.inputs);
}

Program elaborate(const Request &request, Loader &loader) {
  const Stmt &solver = loader.solver(request.solver);
  Layout layout = layOut(solver, loader);
  for (const Stmt *each : layout.solvers)
    loader.reporter.solverLines.push_back(each->name.span);
  Program program;
  program.solver = solver.name.text;
  program.sources = loader.sources();

  Elaboration solve(layout, loader, request.sizes, /*forTraining=*/false);
  std::optional<Elaboration> train;
  if (layout.train)
    train.emplace(layout, loader, request.sizes, /*forTraining=*/true);
  if (loader.reporter.hasErrors())
    throw AlreadyReported();
  warnOfMisspeltReplacements(layout, loader);

  addDeclarations(program, solve);
  program.sizes = solve.sizes.values;
  program.anatomy = solve.anatomy;
  program.trace = solve.trace();
  program.solve = std::move(solve.routine);
  std::vector<Output> initialValues;
  for (const DeclaredParameter &parameter : solve.evaluator.parameters)
    initialValues.push_back({OutputKind::Parameter, parameter.name, parameter.initial});
  solve.evaluator.graph.extractInto(program.initialize, initialValues);
  solve.evaluator.graph.extractInto(program.settings, solve.solveSettings);
  if (!train)
    return program;

  checkShared(solve.evaluator.parameters, train->evaluator.parameters);
  checkShared(train->evaluator.parameters, solve.evaluator.parameters);
  addDeclarations(program, *train);
  program.optimizers = train->training.optimizers;
  program.train = std::move(train->routine);
  train->evaluator.graph.extractInto(program.settings, train->training.settings);
  warnOfUnreachedParameters(train->evaluator, program);
  return program;
}

} // namespace

std::optional<Program> check(const Request &request, std::ostream &errors) {
  Reporter reporter(errors);
  Loader loader(reporter); // It owns the sources that an error points into.
  try {
    loader.loadMain(request.path);
    Program program = elaborate(request, loader);
    recordUsage(program);
    return program;
  } catch (const Error &error) {
    reporter.error(error);
    return std::nullopt;
  } catch (const AlreadyReported &) {
    return std::nullopt;
  }
}

} // namespace loop::lang
