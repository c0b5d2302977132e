// loop eval and loop solve
#include "runtime/solve/Solve.h"
#include "runtime/checkpoint/Checkpoint.h"
#include "runtime/cli/Progress.h"
#include "runtime/support/Error.h"
#include "runtime/task/Task.h"

#include <nlohmann/json.hpp>

namespace loop::cli {
using namespace runtime;
namespace {

using Json = nlohmann::ordered_json;

/// A data file with the answer to each of its examples.
struct Solved {
  Model model;
  std::unique_ptr<Task> task;
  std::vector<std::string> answers;
  std::vector<Outcome> outcomes;
  /// With solutions, whether any restart of each example is exactly right.
  std::vector<std::atomic<bool>> passed;
  double seconds = 0;

  Solved(const SolveFlags &flags, const Assignments &assignments, bool needSolutions);
};

Solved::Solved(const SolveFlags &flags, const Assignments &assignments, bool needSolutions)
    : model(flags.library, flags.model.seed, assignments, flags.model.placement) {
  for (const std::string &note : loadWeights(flags.weights, model))
    fmt::print(stderr, "note: {}\n", note);
  // The weights have overwritten any scalar parameter that was assigned.
  for (const auto &[name, value] : assignments)
    model.set(name, value);
  task = openTask(model.plan(),
                  {flags.data, needSolutions ? Purpose::Score : Purpose::Solve, flags.limit});

  Examples examples(model.plan().solve, task->size());
  for (int64_t index = 0; index < task->size(); ++index)
    task->write(index, examples.inputs, index);
  answers.resize(task->size());
  std::atomic<int64_t> done = 0;
  auto collect = [&](int64_t row, const Frame &frame) {
    answers[row] = task->answer(row, frame);
    ++done;
  };
  passed = std::vector<std::atomic<bool>>(task->size());
  auto check = [&](int64_t row, const Frame &frame) {
    if (needSolutions && task->isExact(row, task->answer(row, frame)).value_or(false))
      passed[row] = true;
  };
  Progress progress("solve", task->size());
  Stopwatch running;
  outcomes = runtime::solve(
      model, examples, flags.model.batch.value_or(defaultSolveBatch(model)), collect,
      [&] { progress.update(done); }, check);
  seconds = running.seconds();
}

} // namespace

void evaluate(const SolveFlags &flags) {
  const Solved solved(flags, applyFlags(flags.model), true);
  const int64_t examples = solved.task->size();
  const int64_t restarts = solved.model.settings().restarts();
  int64_t exact = 0, passed = 0, total = 0, worst = 0;
  std::vector<double> iterations;
  std::map<std::string, int64_t> statuses;
  for (int64_t index = 0; index < examples; ++index) {
    const Outcome &outcome = solved.outcomes[index];
    exact += solved.task->isExact(index, solved.answers[index]).value_or(false);
    passed += solved.passed[index];
    total += outcome.iterations;
    worst = std::max(worst, outcome.iterations);
    iterations.push_back(static_cast<double>(outcome.iterations));
    ++statuses[std::string(outcome.status)];
  }
  auto perExample = [&](int64_t count) {
    return static_cast<double>(count) / static_cast<double>(examples);
  };
  const double accuracy = perExample(exact), mean = perExample(total);
  if (flags.json) {
    Json report = {{"examples", examples},     {"exact_accuracy", accuracy},
                   {"mean_iterations", mean},  {"median_iterations", median(iterations)},
                   {"max_iterations", worst},  {"status", statuses},
                   {"restarts", restarts},     {"pass_at_k", perExample(passed)},
                   {"seconds", solved.seconds}};
    fmt::print("{}\n", report.dump());
    return;
  }
  std::vector<std::string> counts;
  counts.reserve(statuses.size());
  for (const auto &[status, count] : statuses)
    counts.push_back(fmt::format("{} {}", withCommas(count), status));
  fmt::print("accuracy    {:.2f}% ({} of {} exactly right)\n", 100 * accuracy, withCommas(exact),
             withCommas(examples));
  if (restarts > 1)
    fmt::print("{:<11} {:.2f}% (some restart was exactly right)\n",
               fmt::format("pass@{}", restarts), 100 * perExample(passed));
  fmt::print("iterations  mean {:.1f}, median {:g}, worst {}\n", mean, median(iterations), worst);
  fmt::print("status      {}\n", fmt::join(counts, ", "));
  fmt::print("time        {:.2f} s\n", solved.seconds);
}

void solve(const SolveFlags &flags) {
  const Solved solved(flags, applyFlags(flags.model), false);
  const Task &task = *solved.task;
  int64_t valid = 0;
  for (int64_t index = 0; index < task.size(); ++index) {
    const std::string &answer = solved.answers[index];
    const auto [iterations, status, restart] = solved.outcomes[index];
    const std::optional<std::string> violation = task.violation(index, answer);
    valid += !violation;
    if (flags.json) {
      Json line = {{"answer", answer},
                   {"iterations", iterations},
                   {"valid", !violation},
                   {"status", status}};
      fmt::print("{}\n", line.dump());
    } else {
      fmt::print("{}: {} ({} after {} iteration{}){}\n{}\n", task.origin(index),
                 violation ? "NOT solved" : "solved", status, iterations,
                 iterations == 1 ? "" : "s", violation ? ": " + *violation : "",
                 task.draw(index, answer));
    }
  }
  if (!flags.json)
    fmt::print("Solved {} of {}.\n", withCommas(valid), withCommas(task.size()));
}

} // namespace loop::cli
