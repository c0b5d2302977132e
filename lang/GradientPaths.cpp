#include "lang/GradientPaths.h"

#include <algorithm>
#include <span>

namespace loop::lang {
namespace {

std::span<const NodeId> operandsWithGradient(const Node &node) {
  static const std::set<std::string> steps = {"lt", "le", "eq", "ne", "floor"};
  std::span<const NodeId> all = node.operands;
  switch (node.op) {
  case Op::Uniform:
  case Op::Normal:
    return {};
  case Op::Map:
    return steps.contains(node.name) ? all.first(0) : all.subspan(node.name == "select");
  case Op::Surrogate:
    return all.subspan(1);
  case Op::WithGradient:
    return all.first(1);
  case Op::Attention:
    return all.first(3);
  default:
    return all;
  }
}

/// A setting's value, if source gives it as a number.
std::optional<double> fixedSetting(const Routine &settings, const std::string &name) {
  auto output = std::ranges::find(settings.outputs, name, &Output::name);
  if (output == settings.outputs.end() || settings.nodes[output->value].op != Op::Constant)
    return std::nullopt;
  return settings.nodes[output->value].numbers.front();
}

} // namespace

std::set<std::string> parametersWithGradient(const Program &program) {
  const Routine &train = *program.train;
  auto last = fixedSetting(program.settings, "gradient_length");
  auto length = fixedSetting(program.settings, "segment_length");
  bool entersLoop = last != 0, leavesLoop = entersLoop && !(last && length && *last < *length);
  std::map<std::string, const State *> states;
  for (const State &state : train.states)
    states[state.name] = &state;

  std::set<std::string> parameters;
  std::vector<bool> reached(train.nodes.size());
  std::vector<NodeId> pending = {
      std::ranges::find(train.outputs, OutputKind::Loss, &Output::kind)->value};
  while (!pending.empty()) {
    NodeId id = pending.back();
    pending.pop_back();
    if (reached[id])
      continue;
    reached[id] = true;
    const Node &node = train.nodes[id];
    std::ranges::copy(operandsWithGradient(node), std::back_inserter(pending));
    if (node.op == Op::Parameter)
      parameters.insert(node.name);
    if ((node.op == Op::State || node.op == Op::Final) && entersLoop)
      pending.push_back(states.at(node.name)->next);
    if (node.op == Op::State && leavesLoop)
      pending.push_back(states.at(node.name)->initial);
  }
  return parameters;
}

} // namespace loop::lang
