// loop info
#include "runtime/cli/Common.h"
#include "runtime/support/Error.h"

#include <nlohmann/json.hpp>

namespace loop::cli {
using namespace runtime;
namespace {

using Json = nlohmann::ordered_json;
using Rows = std::vector<std::pair<std::string, std::string>>;

/// Sign descent is for tables with a row for each example, which grow with the data.
struct ParameterCounts {
  int64_t dense = 0, tables = 0;

  explicit ParameterCounts(const Plan &plan) {
    for (const Parameter &parameter : plan.parameters)
      if (parameter.trainable)
        (plan.optimizerOf(parameter) == OptimizerKind::SignDescent ? tables : dense) +=
            parameter.elements();
  }
};

/// The shortest number that is the same f32, unless it is a whole one that needs more.
double tidy(double value) {
  return value == std::floor(value) ? value : std::stod(fmt::to_string(static_cast<float>(value)));
}

Json toJson(const std::map<std::string, double> &values) {
  Json object = Json::object();
  for (const auto &[name, value] : values)
    object[name] = tidy(value);
  return object;
}

Json toJson(const Array &array) {
  return {{"name", array.name}, {"shape", array.shape}, {"type", toString(array.type)}};
}

void printJson(const Model &model) {
  const Plan &plan = model.plan();
  Json parameters = Json::array(), inputs = Json::array(), readouts = Json::array();
  for (const Parameter &parameter : plan.parameters) {
    std::optional<OptimizerKind> optimizer = plan.optimizerOf(parameter);
    Json &entry = parameters.emplace_back(toJson(parameter));
    entry["unit"] = parameter.unit;
    entry["optimizer"] = optimizer ? Json(toString(*optimizer)) : Json();
  }
  for (const Input &input : plan.inputs) {
    Json &entry = inputs.emplace_back(toJson(input));
    entry["target"] = input.target;
    entry["limit"] = input.limit;
  }
  for (const Buffer &readout : plan.solve.withRole(Role::Readout))
    readouts.push_back(toJson(readout));
  const ParameterCounts counts(plan);
  Json report = {{"solver", plan.solver},
                 {"cpu", plan.cpu},
                 {"matmul", plan.matmul},
                 {"fused", plan.fused},
                 {"sizes", plan.sizes},
                 {"parameter_count", counts.dense},
                 {"table_parameter_count", counts.tables},
                 {"parameters", parameters},
                 {"options", toJson(model.options())},
                 {"settings", toJson(model.settings().all())},
                 {"inputs", inputs},
                 {"readouts", readouts}};
  fmt::print("{}\n", report.dump());
}

void printSection(std::string_view title, const Rows &rows) {
  if (rows.empty())
    return;
  size_t width = 0;
  for (const auto &[name, text] : rows)
    width = std::max(width, name.size());
  fmt::print("\n{}\n", title);
  for (const auto &[name, text] : rows)
    fmt::print("  {:{}}  {}\n", name, width, text);
}

Rows toRows(const std::map<std::string, double> &values) {
  Rows rows;
  for (const auto &[name, value] : values)
    rows.emplace_back(name, fmt::to_string(tidy(value)));
  return rows;
}

std::string typeOf(const Array &array) {
  return fmt::format("{}{}", toString(array.type), array.shape);
}

void printText(const Model &model) {
  const Plan &plan = model.plan();
  Rows parameters, inputs, readouts;
  for (const Parameter &parameter : plan.parameters) {
    std::optional<OptimizerKind> kind = plan.optimizerOf(parameter);
    std::string optimizer =
        kind ? fmt::format("{} (optimizer.{})", toString(*kind), *parameter.optimizer)
             : "untrained";
    parameters.emplace_back(parameter.name,
                            fmt::format("{:<14} {}{}", fmt::to_string(parameter.shape), optimizer,
                                        parameter.unit ? ", unit rows" : ""));
  }
  for (const Input &input : plan.inputs)
    inputs.emplace_back(
        input.name, typeOf(input) + (input.limit ? fmt::format(", below {}", input.limit) : "") +
                        (input.target ? ", training target" : ""));
  for (const Buffer &readout : plan.solve.withRole(Role::Readout))
    readouts.emplace_back(readout.name, typeOf(readout));

  fmt::print("solver {}, {}, for {}{}\n", plan.solver, plan.fused ? "fused" : "not fused", plan.cpu,
             plan.matmul == "f32" ? "" : " with " + plan.matmul + " matmuls");
  printSection("sizes", {plan.sizes.begin(), plan.sizes.end()});
  printSection("inputs", inputs);
  printSection("readouts", readouts);
  printSection("options", toRows(model.options()));
  printSection("settings at step 1", toRows(model.settings().all()));
  printSection("parameters", parameters);
  const ParameterCounts counts(plan);
  fmt::print("\n{} parameters{}\n", withCommas(counts.dense),
             counts.tables ? fmt::format(", plus {} in sparse tables", withCommas(counts.tables))
                           : "");
}

} // namespace

void info(const InfoFlags &flags) {
  const Model model(flags.library, flags.model.seed, applyFlags(flags.model));
  if (flags.json)
    printJson(model);
  else
    printText(model);
}

} // namespace loop::cli
