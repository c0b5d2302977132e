// The states of a graph, and the ways between the inside of the loop and the outside.
#include "lang/Graph.h"

#include <algorithm>

namespace loop::lang {

StateSlot &Graph::addState(const std::string &name, const Tensor &initial, Span declared,
                           bool local) {
  StateSlot &state = states.emplace_back(stateNames.claim(name), initial, initial.rows, declared,
                                         local ? place : Place::BeforeLoop, local);
  if (state.born != Place::BeforeLoop)
    state.current = initial;
  return state;
}

Tensor Graph::read(StateSlot &state) {
  if (state.born != Place::BeforeLoop)
    return place == state.born ? *state.current : carryOut(*state.current, state.name);
  if (place == Place::BeforeLoop || (place == Place::AfterLoop && state.local && !state.current))
    return state.initial;
  if (place == Place::AfterLoop)
    return leaf(Op::Final, state.name, state.initial.shape).as(state.rows);
  if (!state.current)
    state.current = leaf(Op::State, state.name, state.initial.shape).as(state.rows);
  return *state.current;
}

Tensor Graph::iteration() {
  if (place == Place::BeforeLoop)
    return constant(0).as({});
  if (!counter) {
    Override inLoop(place, Place::InLoop);
    counter = &addState("iteration", constant(0).as({}));
    counter->current = map("add", {read(*counter), constant(1)});
  }
  return leaf(place == Place::InLoop ? Op::State : Op::Final, counter->name);
}

Tensor Graph::carryOut(const Tensor &x, const std::string &name) {
  if (node(x).place != Place::InLoop)
    return x;
  StateSlot *&state = carried[{name, x.node}];
  if (!state) {
    state = &addState(name, constant(0, x.shape).as(x.rows));
    state->current = x;
  }
  return read(*state);
}

std::optional<Tensor> Graph::rerun(const Tensor &x, const StateSlot &state, const Tensor &start) {
  std::map<NodeId, NodeId> copies;
  bool reached = false;
  for (NodeId id : neededBy({x.node})) {
    Node node = nodes[id];
    if (node.place != Place::InLoop) {
      copies[id] = id;
    } else if (node.op == Op::State) {
      StateSlot &found = *std::ranges::find(states, node.name, &StateSlot::name);
      reached |= &found == &state;
      copies[id] = (&found == &state ? start : read(found)).node;
    } else if (node.op == Op::Surrogate && node.name == "truncation") {
      copies[id] = copies.at(node.operands[0]);
    } else {
      for (NodeId &operand : node.operands)
        operand = copies.at(operand);
      copies[id] = append(std::move(node)).node;
      nodes.back().position = nodes[id].position;
    }
  }
  return reached ? std::optional(tensor(copies.at(x.node)).as(x.rows)) : std::nullopt;
}

} // namespace loop::lang
