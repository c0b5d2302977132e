#include "runtime/eval/Evaluation.h"

#include "runtime/eval/PredictionFolder.h"
#include "runtime/eval/Relay.h"
#include "runtime/support/Error.h"
#include "runtime/task/Sample.h"

#include <algorithm>

namespace loop::runtime {
namespace {

/// All that a prediction depends on, and which examples are wanted.
Recipe recipeOf(const Evaluation &evaluation, const Model &model, const Task &task) {
  const Plan &plan = model.plan();
  const Settings settings = model.settings();
  auto count = [](std::optional<int64_t> given) { return given ? fmt::to_string(*given) : "none"; };
  Recipe recipe{
      {"solver", plan.solver},
      {"program", plan.program},
      {"the hash of the weights", fingerprintWeights(model)},
      {"precision", model.device() ? std::string(toString(model.precision())) : plan.matmul},
      {"seed", fmt::to_string(model.seed())},
      {"cap", count(settings.count("cap"))},
      {"restarts", count(settings.restarts())},
      {"data", task.fingerprint()},
      {"limit", count(evaluation.limit)},
      {"sample", count(evaluation.sample)},
      {"halting", evaluation.options.wholeBatch
                      ? fmt::format("by batches of {}", evaluation.options.batch)
                      : "by example"}};
  for (const Buffer &option : plan.solve.withRole(Role::Option))
    recipe["option " + option.name] =
        fmt::to_string(static_cast<float>(model.options().at(option.name)));
  return recipe;
}

} // namespace

std::vector<int64_t> Evaluation::choose(const Task &task, uint64_t seed) const {
  return sampleIndices(std::min(task.size(), limit.value_or(task.size())), sample, seed);
}

Scorecard Evaluation::run(const Model &model, const Task &task, const Peers &peers) const {
  const std::vector<int64_t> chosen = choose(task, model.seed());
  const int64_t unit = options.wholeBatch ? options.batch : 1,
                units = (std::ssize(chosen) + unit - 1) / unit;
  if (shard >= units)
    fail("there is nothing for shard {} of {} to do", shard + 1, shards);
  auto membersOf = [&](int64_t number) {
    return std::span(chosen).subspan(number * unit,
                                     std::min(unit, std::ssize(chosen) - number * unit));
  };

  std::vector<bool> awaited(task.size());
  for (int64_t number = shard; number < units; number += shards)
    for (int64_t index : membersOf(number))
      awaited[index] = true;
  Scorecard scorecard(task);
  auto score = [&](const Prediction &prediction) {
    if (awaited[prediction.index] && peers.leads())
      scorecard.add(prediction);
    awaited[prediction.index] = false;
  };

  std::optional<PredictionFolder> saved;
  if (folder) {
    saved.emplace(*folder, recipeOf(*this, model, task),
                  (shards > 1 ? fmt::format(".{}-of-{}", shard + 1, shards) : "") +
                      (peers.alone() ? "" : fmt::format(".rank-{}", peers.rank)));
    saved->read(task.size(), score);
  }

  std::vector<int64_t> own;
  for (int64_t number = shard + shards * peers.rank; number < units; number += shards * peers.size)
    if (std::ranges::any_of(membersOf(number), [&](int64_t index) { return awaited[index]; }))
      std::ranges::copy(membersOf(number), std::back_inserter(own));
  std::atomic<int64_t> done = 0;
  // The relay changes `awaited` from another thread.
  const std::vector<bool> unsaved = awaited;
  Relay relay(peers, score);
  auto take = [&](const Prediction &prediction) {
    if (saved && unsaved[prediction.index])
      saved->append(prediction);
    relay.send(prediction);
    ++done;
  };
  predict(model, task, own, options, take, [&] {
    relay.keepInTouch(wantsStop && wantsStop());
    if (report)
      report(done, std::ssize(own));
  });
  relay.finish();

  if (peers.leads() && std::ranges::count(awaited, true) > 0)
    fail("some predictions are missing; every process must see the same data and folder");
  return scorecard;
}

} // namespace loop::runtime
