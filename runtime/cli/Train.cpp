// loop train
#include "runtime/cli/Inference.h"
#include "runtime/cli/Progress.h"
#include "runtime/cli/Validation.h"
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
double sum(const T *values, int64_t count) {
  return std::accumulate(values, values + count, 0.0);
}

/// Means over the whole batch of the last step.
Metrics stepMetrics(const Trainer &trainer, double loss) {
  const std::vector<Column> &columns = trainer.summary().metrics.columns;
  std::vector<double> sums{sum(trainer.halted().data(), trainer.slots())};
  for (const Column &metric : columns)
    sums.push_back(sum(metric.row<float>(0), trainer.slots()));
  sums = trainer.peers().sum(sums);
  Metrics metrics{{"loss", loss}};
  for (size_t index = 0; index < sums.size(); ++index)
    metrics.emplace_back(index == 0 ? "halted" : columns[index - 1].name,
                         sums[index] / static_cast<double>(trainer.batch()));
  return metrics;
}

/// Trains until the last step, the time limit or a signal. Gives the recent loss, if it took a
/// step.
std::optional<double> takeSteps(const TrainFlags &flags, const Task &task, Trainer &trainer,
                                RunFolder &run, std::optional<Validation> &validation,
                                int64_t steps) {
  constexpr double smoothing = 0.9;
  TrainingStream stream(task, flags.model.seed, !flags.noAugment, flags.sample);
  Examples offered(trainer.model().plan().training(), trainer.slots());
  Progress progress("train", steps, trainer.stepsDone());
  Stopwatch running, sinceSave;
  std::optional<double> recentLoss;
  auto awaitsScores = [&] { return validation && validation->isPending(trainer, run); };
  for (bool stops = false; !stops;) {
    // A resumed run may have been stopped while it was validated.
    if (!awaitsScores()) {
      stream.read(trainer.stepsDone() * trainer.batch() + trainer.firstSlot(), offered);
      const double loss = trainer.step(offered);
      run.log(stepMetrics(trainer, loss));
      recentLoss = smoothing * recentLoss.value_or(loss) + (1 - smoothing) * loss;
      if (trainer.peers().leads())
        progress.update(trainer.stepsDone(), fmt::format("loss {:.4f}{}", *recentLoss,
                                                         validation ? validation->latest() : ""));
    }
    if (awaitsScores()) {
      run.save();
      validation->score(trainer, run);
    }

    // Clocks and signals differ between peers, so any one's wish decides for all.
    const bool isLate = flags.minutes && running.seconds() >= *flags.minutes * 60;
    const std::vector<double> wishes = trainer.peers().sum(
        std::vector{static_cast<double>(stopSignal != 0 || isLate),
                    static_cast<double>(sinceSave.seconds() >= flags.saveEvery)});
    stops = wishes[0] > 0 || trainer.stepsDone() == steps;
    if (stops || wishes[1] > 0) {
      run.save();
      sinceSave = {};
    }
  }
  return recentLoss;
}

/// To resume, a run needs its first weights as they were.
void checkFirstWeightsLast(const std::filesystem::path &weights, const std::filesystem::path &out) {
  std::error_code absent;
  for (const std::filesystem::path &changing : {out, out / checkpointFileName, out / bestFileName})
    if (equivalent(weights, changing, absent))
      fail("training in {} would replace the weights in {}, and could then not resume; choose "
           "another --out, or leave out --weights to resume",
           out.string(), weights.string());
}

} // namespace

int train(const TrainFlags &flags, const Peers &peers) {
  if (flags.weights)
    checkFirstWeightsLast(*flags.weights, flags.out);
  const Assignments assignments = applyFlags(flags.model);
  Model model(flags.library, flags.model.seed, assignments, flags.model.placement);
  model.plan().training();
  const std::unique_ptr<Task> task =
      openTask(model.plan(), {flags.data, Purpose::Train, std::nullopt, flags.validateTasks});
  if (flags.weights)
    applyWeights(*flags.weights, model, assignments, *task, /*scored=*/0, peers.leads());
  if (flags.steps)
    model.set("steps", static_cast<double>(*flags.steps));
  if (flags.model.batch)
    model.set("batch", static_cast<double>(*flags.model.batch));
  const int64_t steps = model.settings().count("steps");

  Recipe recipe = describe(model);
  recipe["data"] = task->fingerprint();
  if (flags.sample)
    recipe["sample"] = fmt::to_string(*flags.sample);
  recipe["augmentation"] = flags.noAugment ? "off" : "on";
  if (!task->identifiers().empty())
    recipe[identifiersEntry] = task->identifiers();
  if (flags.weights)
    recipe["the hash of the first weights"] = fingerprintWeights(model);
  std::optional<Validation> validation;
  if (Validation::isWanted(flags))
    validation.emplace(flags, model, *task, [] { return stopSignal != 0; }).addTo(recipe);

  Trainer trainer(model, peers, flags.microBatch);
  RunFolder run(flags.out, trainer, recipe);
  run.record({{"data path", flags.data}});
  auto tell = [&](std::FILE *stream, const std::string &message) {
    if (peers.leads())
      fmt::print(stream, "{}\n", message);
  };
  auto isFinished = [&] {
    return trainer.stepsDone() >= steps && !(validation && validation->isPending(trainer, run));
  };
  if (isFinished()) {
    tell(stdout,
         fmt::format("{} has finished its {} steps; nothing to do.", flags.out, withCommas(steps)));
    return 0;
  }
  if (trainer.stepsDone() > 0)
    tell(stderr,
         fmt::format("Resuming {} after step {}.", flags.out, withCommas(trainer.stepsDone())));
  if (trainer.microBatches() > 1)
    tell(stderr, fmt::format("Each step takes {} micro-batches.", trainer.microBatches()));

  std::signal(SIGINT, onSignal);
  std::signal(SIGTERM, onSignal);
  Stopwatch running;
  std::optional<double> loss;
  try {
    loss = takeSteps(flags, *task, trainer, run, validation, steps);
  } catch (const Diverged &error) {
    fail("{}; try a lower learning rate, in a new folder. {}", error.what(),
         run.savedStep() == 0
             ? "No checkpoint was written."
             : fmt::format("{} keeps the checkpoint of step {}.", flags.out, run.savedStep()));
  }
  const bool finished = isFinished();
  tell(stdout,
       fmt::format("{} step {} of {} in {:.1f} s{}. {}", finished ? "Finished" : "Stopped after",
                   withCommas(trainer.stepsDone()), withCommas(steps), running.seconds(),
                   loss ? fmt::format(", with a recent loss of {:.4f}", *loss) : "",
                   finished ? "The weights are in " + flags.out + "."
                            : "The same command resumes."));
  return finished ? 0 : stopSignal.load();
}

} // namespace loop::cli
