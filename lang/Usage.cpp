#include "lang/Usage.h"

#include <algorithm>
#include <set>

namespace loop::lang {
namespace {

Input &inputOf(Program &program, const Node &node) {
  return *std::ranges::find(program.inputs, node.name, &Input::name);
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
    int64_t &limit = inputOf(program, *tokens).limit;
    limit = limit == 0 ? rows : std::min(limit, rows);
  }
}

/// Marks the nodes that a state, a halt or a readout needs.
std::vector<bool> findSteering(const Routine &routine) {
  std::vector<bool> steers(routine.nodes.size());
  for (const State &state : routine.states)
    steers[state.initial] = steers[state.next] = true;
  for (const Output &output : routine.outputs)
    if (output.kind == OutputKind::Halt || output.kind == OutputKind::Readout)
      steers[output.value] = true;
  for (size_t id = steers.size(); id-- > 0;)
    if (steers[id])
      for (NodeId operand : routine.nodes[id].operands)
        steers[operand] = true;
  return steers;
}

void findOnlyScored(Program &program, const Routine &train) {
  for (Input &input : program.inputs)
    input.onlyScored = input.target;
  std::vector<bool> steers = findSteering(train);
  for (size_t id = 0; id < steers.size(); ++id)
    if (steers[id] && train.nodes[id].op == Op::Input)
      inputOf(program, train.nodes[id]).onlyScored = false;
}

/// Adds the inputs that a table is looked up by, and an empty name for any other use.
void addIndices(const Routine &routine, const std::string &table, std::set<std::string> &indices) {
  auto isTable = [&](NodeId id) {
    return routine.nodes[id].op == Op::Parameter && routine.nodes[id].name == table;
  };
  for (const Node &node : routine.nodes)
    if (std::ranges::any_of(node.operands, isTable)) {
      bool byInput = node.op == Op::Gather && routine.nodes[node.operands[1]].op == Op::Input;
      indices.insert(byInput ? routine.nodes[node.operands[1]].name : "");
    }
  if (std::ranges::any_of(routine.outputs, isTable, &Output::value) ||
      std::ranges::any_of(routine.states, isTable, &State::initial) ||
      std::ranges::any_of(routine.states, isTable, &State::next))
    indices.insert("");
}

} // namespace

void recordUsage(Program &program) {
  limitTokens(program, program.solve);
  if (!program.train)
    return;
  limitTokens(program, *program.train);
  findOnlyScored(program, *program.train);
  for (Parameter &parameter : program.parameters) {
    if (parameter.optimizer < 0 || program.optimizers[parameter.optimizer] != "sign_descent")
      continue;
    std::set<std::string> indices;
    for (const Routine *routine : {&program.solve, &*program.train})
      addIndices(*routine, parameter.name, indices);
    if (indices.size() == 1)
      parameter.indexedBy = *indices.begin();
  }
}

} // namespace loop::lang
