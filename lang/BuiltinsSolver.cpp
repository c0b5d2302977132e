// Constants, the counters of the loop and of training, and random draws.
#include "lang/Evaluator.h"

#include <algorithm>
#include <limits>

namespace loop::lang {
namespace {

Tensor trainingCounter(const Call &call, const std::string &name) {
  if (!call.evaluator.training)
    throw Error(call.span, "'{}' exists only in training", call.callee)
        .help("use it in the 'train' block, or under 'if training'");
  return call.graph.leaf(Op::Builtin, name);
}

Value progress(const Call &call) {
  Graph &graph = call.graph;
  Tensor done = graph.map("sub", {trainingCounter(call, "step"), graph.constant(1)});
  return graph.map("div", {done, trainingCounter(call, "steps")});
}

} // namespace

Tensor draw(const Call &call, Op distribution) {
  static const Names lifetimes = {"iteration", "visit", "step"};
  std::string per = call.has(1) ? call[1].string() : "iteration";
  if (std::ranges::find(lifetimes, per) == lifetimes.end())
    throw Error(call[1].span, "a draw cannot last for a \"{}\"", per).offer(per, lifetimes);
  return draw(call.evaluator, distribution, call[0].integers(), per);
}

Tensor draw(Evaluator &evaluator, Op distribution, const Shape &shape, std::string_view per) {
  Graph &graph = evaluator.graph;
  bool shared = evaluator.inInitializer || per == "step";
  // After the loop, the count tells one training segment from the next.
  bool counted = !shared && per == "iteration" && graph.place != Place::BeforeLoop;
  Tensor key = graph.leaf(Op::Builtin, shared ? "shared_key" : "example_key", {2}, Element::Token);
  return graph.draw(distribution, evaluator.bindingPath, key,
                    counted ? graph.iteration() : graph.constant(0), shape);
}

BuiltinTable solverBuiltins() {
  return {
      {"true", {}, [](const Call &) { return true; }},
      {"false", {}, [](const Call &) { return false; }},
      {"infinity", {}, [](const Call &) { return std::numeric_limits<double>::infinity(); }},
      {"training", {}, [](const Call &call) { return call.evaluator.training; }},
      {"iteration", {}, [](const Call &call) { return call.graph.iteration(); }},
      {"step", {}, [](const Call &call) { return trainingCounter(call, "step"); }},
      {"steps", {}, [](const Call &call) { return trainingCounter(call, "steps"); }},
      {"progress", {}, progress},
      {"stratum", {}, [](const Call &call) { return trainingCounter(call, "stratum"); }},
      {"uniform", {"dims", "per?"}, [](const Call &call) { return draw(call, Op::Uniform); }},
      {"normal", {"dims", "per?"}, [](const Call &call) { return draw(call, Op::Normal); }},
  };
}

} // namespace loop::lang
