// loop solve
#include "runtime/cli/Inference.h"
#include "runtime/cli/Progress.h"
#include "runtime/eval/Prediction.h"
#include "runtime/support/Error.h"

#include <nlohmann/json.hpp>

#include <numeric>

namespace loop::cli {
using namespace runtime;

static void printJson(const Prediction &prediction) {
  nlohmann::ordered_json line = {{"answer", prediction.answer},
                                 {"iterations", prediction.iterations}};
  if (prediction.valid)
    line["valid"] = *prediction.valid;
  line["status"] = prediction.status;
  fmt::print("{}\n", line.dump());
}

static void printDrawing(const Task &task, const Prediction &prediction) {
  const std::string ending =
      fmt::format("{} after {} iteration{}", prediction.status, prediction.iterations,
                  prediction.iterations == 1 ? "" : "s");
  const std::optional<std::string> violation = task.violation(prediction.index, prediction.answer);
  fmt::print("{}: {}\n{}\n", task.origin(prediction.index),
             violation         ? fmt::format("NOT solved ({}): {}", ending, *violation)
             : task.hasRules() ? fmt::format("solved ({})", ending)
                               : ending,
             task.draw(prediction.index, prediction.answer));
}

void solve(const SolveFlags &flags) {
  const Inference inference(flags, Purpose::Solve);
  const Task &task = *inference.task;
  std::vector<int64_t> indices(std::min(task.size(), flags.limit.value_or(task.size())));
  std::iota(indices.begin(), indices.end(), 0);

  std::vector<Prediction> predictions(indices.size());
  {
    std::atomic<int64_t> done = 0;
    Progress progress("solve", std::ssize(indices));
    auto take = [&](const Prediction &prediction) {
      predictions[prediction.index] = prediction;
      ++done;
    };
    predict(
        inference.model, task, indices,
        {flags.model.batch.value_or(defaultSolveBatch(inference.model)), false, false, flags.check},
        take, [&] { progress.update(done); });
  }

  int64_t valid = 0;
  for (const Prediction &prediction : predictions) {
    valid += prediction.valid == true;
    flags.json ? printJson(prediction) : printDrawing(task, prediction);
  }
  if (!flags.json && task.hasRules())
    fmt::print("Solved {} of {}.\n", withCommas(valid), withCommas(std::ssize(indices)));
}

} // namespace loop::cli
