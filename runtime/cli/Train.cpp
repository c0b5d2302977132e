// loop train
#include "runtime/checkpoint/RunFolder.h"
#include "runtime/cli/Progress.h"
#include "runtime/support/Error.h"
#include "runtime/task/TrainingStream.h"

#include <atomic>
#include <csignal>
#include <ctime>
#include <numeric>

namespace loop::cli {
using namespace runtime;
namespace {

std::atomic<int> stopSignal = 0;
std::atomic<std::time_t> stopTime = 0;

/// The first signal lets the step finish and be saved, and a later one ends the process. One that
/// comes right after the first does not: `timeout` signals both the process and its group.
void onSignal(int signal) {
  const std::time_t now = std::time(nullptr);
  if (stopTime == 0)
    stopTime = now;
  else if (now - stopTime > 1)
    std::_Exit(128 + signal);
  stopSignal = signal;
}

template <typename T>
double mean(const T *values, int64_t count) {
  return std::accumulate(values, values + count, 0.0) / static_cast<double>(count);
}

/// Means over the slots of the last step.
Metrics stepMetrics(const Trainer &trainer, double loss) {
  Metrics metrics{{"loss", loss}, {"halted", mean(trainer.halted().data(), trainer.batch())}};
  for (const Column &metric : trainer.summary().metrics.columns) {
    int64_t count = trainer.batch() * metric.elements();
    metrics.emplace_back(metric.name, metric.type == ElementType::F32
                                          ? mean(metric.row<float>(0), count)
                                          : mean(metric.row<int32_t>(0), count));
  }
  return metrics;
}

/// Trains until the last step, the time limit or a signal. Gives the recent loss.
double takeSteps(const TrainFlags &flags, const Task &task, Trainer &trainer, RunFolder &run,
                 int64_t steps) {
  constexpr double smoothing = 0.9;
  TrainingStream stream(task, flags.model.seed, !flags.noAugment);
  Examples offered(trainer.model().plan().training(), trainer.batch());
  Progress progress("train", steps, trainer.stepsDone());
  Stopwatch running, sinceSave;
  std::optional<double> recentLoss;
  do {
    stream.read(trainer.stepsDone() * trainer.batch(), offered);
    double loss = trainer.step(offered);
    run.log(stepMetrics(trainer, loss));
    recentLoss = smoothing * recentLoss.value_or(loss) + (1 - smoothing) * loss;
    progress.update(trainer.stepsDone(), fmt::format("loss {:.4f}", *recentLoss));
    if (sinceSave.seconds() >= flags.saveEvery) {
      run.save();
      sinceSave = {};
    }
  } while (trainer.stepsDone() < steps && stopSignal == 0 &&
           !(flags.minutes && running.seconds() >= *flags.minutes * 60));
  run.save();
  return *recentLoss;
}

} // namespace

int train(const TrainFlags &flags) {
  Model model(flags.library, flags.model.seed, applyFlags(flags.model), flags.model.placement);
  model.plan().training();
  if (flags.steps)
    model.set("steps", static_cast<double>(*flags.steps));
  if (flags.model.batch)
    model.set("batch", static_cast<double>(*flags.model.batch));
  const int64_t steps = model.settings().count("steps");
  std::unique_ptr<Task> task = openTask(model.plan(), {flags.data, Purpose::Train, std::nullopt});

  Recipe recipe = describe(model);
  recipe["data"] = task->fingerprint();
  recipe["augmentation"] = flags.noAugment ? "off" : "on";
  Trainer trainer(model);
  RunFolder run(flags.out, trainer, recipe);
  if (trainer.stepsDone() >= steps) {
    fmt::print("{} has finished its {} steps; nothing to do.\n", flags.out, withCommas(steps));
    return 0;
  }
  if (trainer.stepsDone() > 0)
    fmt::print(stderr, "Resuming {} after step {}.\n", flags.out, withCommas(trainer.stepsDone()));

  std::signal(SIGINT, onSignal);
  std::signal(SIGTERM, onSignal);
  Stopwatch running;
  double loss = 0;
  try {
    loss = takeSteps(flags, *task, trainer, run, steps);
  } catch (const Diverged &error) {
    fail("{}; try a lower learning rate, in a new folder. {}", error.what(),
         run.savedStep() == 0
             ? "No checkpoint was written."
             : fmt::format("{} keeps the checkpoint of step {}.", flags.out, run.savedStep()));
  }
  const bool finished = trainer.stepsDone() == steps;
  fmt::print("{} step {} of {} in {:.1f} s, with a recent loss of {:.4f}. {}\n",
             finished ? "Finished" : "Stopped after", withCommas(trainer.stepsDone()),
             withCommas(steps), running.seconds(), loss,
             finished ? "The weights are in " + flags.out + "." : "The same command resumes.");
  return finished ? 0 : stopSignal.load();
}

} // namespace loop::cli
