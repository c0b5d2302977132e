#include "runtime/eval/Prediction.h"

#include "runtime/solve/Check.h"
#include "runtime/support/Error.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <mutex>

namespace loop::runtime {

using Json = nlohmann::ordered_json;

constexpr std::pair<const char *, std::optional<bool> Prediction::*> verdicts[] = {
    {"exact", &Prediction::exact}, {"passed", &Prediction::passed}, {"valid", &Prediction::valid}};

std::string Prediction::toJson() const {
  Json json = {{"index", index},
               {"answer", answer},
               {"iterations", iterations},
               {"status", status},
               {"confidence", confidence}};
  for (auto [name, verdict] : verdicts)
    if (const std::optional<bool> &value = this->*verdict)
      json[name] = *value;
  return json.dump() + "\n";
}

Prediction Prediction::fromJson(std::string_view line) {
  const Json json = Json::parse(line);
  // Unlike a conversion, this refuses a number that is not whole.
  auto count = [&](const char *name) {
    return static_cast<int64_t>(json.at(name).get_ref<const uint64_t &>());
  };
  Prediction prediction{count("index"),
                        json.at("answer"),
                        count("iterations"),
                        json.at("status"),
                        json.at("confidence"),
                        {},
                        {},
                        {}};
  for (auto [name, verdict] : verdicts)
    if (json.contains(name))
      prediction.*verdict = json.at(name).get<bool>();
  return prediction;
}

static double confidenceIn(const Buffer *logit, const Frame &frame) {
  const double value = logit ? 1 / (1 + std::exp(-frame.read(*logit))) : 0;
  return std::isnan(value) ? 0 : value;
}

namespace {
struct NotFinite {
  int64_t index, restart;
};
} // namespace

[[noreturn]] static void explain(const Model &model, const Task &task, NotFinite run) {
  Examples example(model.plan().routine(Mode::Trace), 1);
  task.write(run.index, example.inputs, 0);
  const std::optional<Fault> fault = findFault(model, example, {run.index, 0, run.restart});
  const std::string which = fmt::format("example {} ({})", run.index, task.origin(run.index));
  if (!fault)
    fail("{} is not finite, but no op made it so when it ran again, unfused, in f32 and halting by "
         "itself; "
         "look for an `infinity` in the source that reaches a state",
         which);
  fail("{}: the first {} of {} is here, {}", fault->place, fault->isNan ? "NaN" : "infinity", which,
       fault->iteration == 0
           ? "before the loop"
           : fmt::format("{} iteration {}", fault->afterLoop ? "after" : "in", fault->iteration));
}

void predict(const Model &model, const Task &task, std::span<const int64_t> indices,
             const PredictOptions &options, const std::function<void(const Prediction &)> &take,
             const Heartbeat &heartbeat) {
  const Feed feed{std::ssize(indices), {}, [&](int64_t row, Examples &into, int64_t intoRow) {
                    task.write(indices[row], into.inputs, intoRow);
                    into.ids[intoRow] = indices[row];
                  }};
  const Buffer *qLogit = model.plan().solve.find(Role::Readout, "q_logit");
  const bool restarts = options.scored && model.settings().restarts() > 1;
  std::mutex mutex;
  std::set<int64_t> passing; // The rows in flight that some restart has got right.

  auto judgeRestart = [&](int64_t row, const Frame &frame) {
    if (task.isExact(indices[row], task.answer(indices[row], frame)) != true)
      return;
    const std::lock_guard lock(mutex);
    passing.insert(row);
  };
  auto decide = [&](int64_t row, const Outcome &outcome, const Frame &frame) {
    const int64_t index = indices[row];
    if (options.check && outcome.status == nonFinite)
      throw NotFinite{index, outcome.restart};
    Prediction prediction{index,
                          task.answer(index, frame),
                          outcome.iterations,
                          std::string(outcome.status),
                          confidenceIn(qLogit, frame),
                          {},
                          {},
                          {}};
    if (options.scored)
      prediction.exact = task.isExact(index, prediction.answer);
    if (task.hasRules())
      prediction.valid = !task.violation(index, prediction.answer);
    const std::lock_guard lock(mutex);
    if (restarts && prediction.exact)
      prediction.passed = passing.erase(row) > 0;
    take(prediction);
  };
  try {
    if (options.wholeBatch)
      solveInLockstep(model, feed, options.batch, decide, heartbeat);
    else
      solve(model, feed, options.batch, decide, heartbeat,
            restarts ? Collect(judgeRestart) : Collect());
  } catch (const NotFinite &run) {
    explain(model, task, run);
  }
}

} // namespace loop::runtime
