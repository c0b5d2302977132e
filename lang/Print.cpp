#include "lang/Print.h"

#include "lang/Value.h"

#include <ostream>

namespace loop::lang {
namespace {

constexpr size_t maxNumbersShown = 8;

// In the order of their enumerations.
constexpr std::string_view opNames[] = {
    "parameter", "option",    "input",     "builtin",       "state",   "final",     "constant",
    "uniform",   "normal",    "float",     "map",           "reduce",  "dot",       "broadcast",
    "reshape",   "transpose", "window",    "gather",        "matmul",  "attention", "surrogate",
    "watch",     "vjp",       "cotangent", "with_gradient", "retract", "slerp",     "exp_map",
    "log_map",   "transport", "project",   "angle",         "versine"};
constexpr std::string_view outputNames[] = {"parameter", "setting", "halt",  "readout",
                                            "metric",    "loss",    "record"};
constexpr std::string_view placeNames[] = {"before the loop", "in the loop", "after the loop"};
static_assert(std::size(opNames) == static_cast<size_t>(Op::Versine) + 1);

std::string typeOf(Element element, const Shape &shape) {
  return (element == Element::Token ? "token" : "float") + spell(shape);
}

std::string operation(const Node &node) {
  Names words, operands, numbers;
  if (node.op != Op::Map)
    words.emplace_back(opNames[static_cast<size_t>(node.op)]);
  if (!node.name.empty())
    words.push_back(node.name);
  for (NodeId operand : node.operands)
    operands.push_back(text("%{}", operand));
  if (!operands.empty())
    words.back() += "(" + join(operands) + ")";
  for (size_t i = 0; i < node.numbers.size() && i <= maxNumbersShown; ++i)
    numbers.push_back(i < maxNumbersShown ? text("{}", node.numbers[i]) : "...");
  if (!numbers.empty())
    words.push_back(join(numbers));
  if (!node.integers.empty())
    words.push_back(spell(node.integers));
  return join(words, " ");
}

void printRoutine(std::string_view name, const Routine &routine, std::ostream &out) {
  out << "\nroutine " << name << '\n';
  Place place = Place::BeforeLoop;
  for (size_t id = 0; id < routine.nodes.size(); ++id) {
    const Node &node = routine.nodes[id];
    if (std::exchange(place, node.place) != node.place)
      out << text(" {}:\n", placeNames[static_cast<size_t>(place)]);
    out << text("  %{} = {} : {}\n", id, operation(node), typeOf(node.element, node.shape));
  }
  for (const State &state : routine.states)
    out << text("  state {} from %{} next %{}\n", state.name, state.initial, state.next);
  for (const Output &output : routine.outputs)
    out << text("  {} {} = %{}\n", outputNames[static_cast<size_t>(output.kind)], output.name,
                output.value);
}

} // namespace

void print(const Program &program, std::ostream &out) {
  out << "solver " << program.solver << '\n';
  for (const auto &[name, value] : program.sizes)
    out << text("size {} = {}\n", name, value);
  for (const Option &option : program.options)
    out << text("option {} = {}\n", option.name, option.value);
  for (const Input &input : program.inputs)
    out << text("{} {} : {}{}\n", input.target ? "target" : "input", input.name,
                typeOf(input.element, input.shape),
                input.limit ? text(" below {}", input.limit) : "");
  for (size_t i = 0; i < program.optimizers.size(); ++i)
    out << text("optimizer {} = {}\n", i, program.optimizers[i]);
  for (const Parameter &parameter : program.parameters)
    out << text("{}param {} : {}{}\n", parameter.unit ? "unit " : "", parameter.name,
                typeOf(Element::Float, parameter.shape),
                parameter.optimizer < 0 ? "" : text(" by optimizer {}", parameter.optimizer));
  printRoutine("initialize", program.initialize, out);
  printRoutine("settings", program.settings, out);
  printRoutine("solve", program.solve, out);
  if (program.train)
    printRoutine("train", *program.train, out);
}

} // namespace loop::lang
