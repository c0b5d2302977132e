// loop bench
#include "runtime/cli/BenchReport.h"
#include "runtime/cli/Progress.h"
#include "runtime/solve/Slots.h"
#include "runtime/solve/Solve.h"
#include "runtime/train/Trainer.h"

#include <algorithm>
#include <deque>
#include <random>

namespace loop::cli {
using namespace runtime;
namespace {

/// Libraries take turns of this long, so that a slow spell of the machine falls on all of them.
constexpr double turnSeconds = 0.1;
constexpr int64_t maxDefaultTrainingBatch = 64;

/// Work to time, and where its timing goes.
struct Trial {
  std::function<void()> run;
  KernelTimer &timer;
  Timing &timing;
};

Examples randomExamples(const Model &model, const Routine &routine, int64_t count) {
  Examples examples(routine, count);
  std::mt19937_64 random(model.seed());
  for (const Input &input : model.plan().inputs) {
    const Column *column = findNamed(examples.inputs.columns, input.name);
    if (!column)
      continue;
    std::normal_distribution<float> normal;
    std::uniform_int_distribution<int32_t> token(0, input.limit ? input.limit - 1 : 1);
    int64_t elements = count * column->elements();
    if (column->type == ElementType::F32)
      std::generate_n(column->row<float>(0), elements, [&] { return normal(random); });
    else
      std::generate_n(column->row<int32_t>(0), elements, [&] { return token(random); });
  }
  return examples;
}

/// Runs the trials in turns for about `seconds` each, and at least once. Gives each run's seconds.
std::vector<std::vector<double>> takeTurns(const std::string &label, std::span<Trial> trials,
                                           double seconds) {
  std::vector<std::vector<double>> samples(trials.size());
  const double budget = seconds * static_cast<double>(trials.size());
  Progress progress(label, 100);
  Stopwatch running;
  do {
    for (size_t index = 0; index < trials.size(); ++index) {
      Stopwatch turn;
      do {
        Stopwatch sample;
        trials[index].run();
        samples[index].push_back(sample.seconds());
      } while (turn.seconds() < std::min(turnSeconds, seconds));
      progress.update(running.seconds() < budget ? 100 * running.seconds() / budget : 100);
    }
  } while (running.seconds() < budget);
  return samples;
}

void measure(const std::string &label, std::span<Trial> trials, double seconds) {
  takeTurns(label + " warm-up", trials, seconds / 10);
  std::vector<std::vector<double>> samples = takeTurns(label, trials, seconds);

  // Reading the clock around every kernel takes time, so the kernels have runs of their own.
  std::vector<std::vector<std::vector<double>>> kernelSamples(trials.size());
  for (size_t index = 0; index < trials.size(); ++index) {
    Trial &trial = trials[index];
    trial.timing.milliseconds = 1000 * median(samples[index]);
    trial.timing.kernels = &trial.timer.kernels();
    kernelSamples[index].resize(trial.timer.kernels().size());
    trial.run = [run = trial.run, &timer = trial.timer, &byKernel = kernelSamples[index]] {
      timer.startTiming();
      run();
      std::vector<double> kernelSeconds = timer.kernelSeconds();
      for (size_t kernel = 0; kernel < byKernel.size(); ++kernel)
        byKernel[kernel].push_back(kernelSeconds[kernel]);
    };
  }
  takeTurns(label + " kernels", trials, seconds / 2);
  for (size_t index = 0; index < trials.size(); ++index)
    for (const std::vector<double> &kernelSeconds : kernelSamples[index])
      trials[index].timing.kernelMilliseconds.push_back(1000 * median(kernelSeconds));
}

Trial iterationTrial(const Model &model, const BenchFlags &flags, Timing &timing) {
  timing.batch = flags.model.batch.value_or(defaultSolveBatch(model));
  std::shared_ptr slots =
      Slots::admit(model, randomExamples(model, model.plan().solve, timing.batch));
  return {[slots] { slots->step(1); }, slots->timer(), timing};
}

Trial trainingTrial(Model &model, const BenchFlags &flags, Timing &timing) {
  const int64_t modest = std::min(model.settings().count("batch"), maxDefaultTrainingBatch);
  model.set("batch", static_cast<double>(flags.model.batch.value_or(modest)));
  auto trainer = std::make_shared<Trainer>(model);
  timing.batch = trainer->batch();
  Examples offered = randomExamples(model, model.plan().training(), timing.batch);
  return {[trainer, offered] { trainer->step(offered); }, trainer->timer(), timing};
}

} // namespace

void bench(const BenchFlags &flags) {
  const Assignments assignments = applyFlags(flags.model);
  std::deque<Model> models;
  std::vector<LibraryTimings> timings;
  for (const std::string &path : flags.libraries) {
    const Model &model =
        models.emplace_back(path, flags.model.seed, assignments, flags.model.placement);
    timings.push_back({path, &model, std::nullopt, std::nullopt});
  }

  std::vector<Trial> trials;
  for (size_t index = 0; index < models.size(); ++index)
    trials.push_back(iterationTrial(models[index], flags, timings[index].iteration.emplace()));
  measure("iteration", trials, flags.seconds);

  trials.clear();
  for (size_t index = 0; index < models.size(); ++index)
    if (models[index].plan().train && !flags.noTrain)
      trials.push_back(trainingTrial(models[index], flags, timings[index].trainStep.emplace()));
  measure("training", trials, flags.seconds);

  if (flags.json)
    printTimingJson(timings);
  else
    printTimingTables(timings);
}

} // namespace loop::cli
