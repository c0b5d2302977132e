#include "runtime/cli/Validation.h"

#include "runtime/eval/Relay.h"
#include "runtime/support/Error.h"
#include "runtime/task/Overlap.h"

#include <ATen/core/Tensor.h>

namespace loop::cli {
using namespace runtime;

constexpr int64_t checksPerRun = 20, usualSample = 1000, votesPerQuestion = 32;
constexpr const char *iterationsMetric = "validation_iterations";

static int64_t defaultSample(const Task &task) {
  const int64_t questions = task.questions();
  return questions < task.size() ? std::max(usualSample, votesPerQuestion * questions)
                                 : usualSample;
}

bool Validation::isWanted(const TrainFlags &flags) {
  if (flags.validate || flags.validateTasks > 0)
    return true;
  if (flags.validateEvery || flags.validateSample || !flags.validateAssignments.empty())
    fail("--validate-every, --validate-sample and --validate-set need --validate or "
         "--validate-tasks");
  return false;
}

Validation::Validation(const TrainFlags &flags, const Model &trained, const Task &trainingTask,
                       std::function<bool()> wantsStop)
    : assignments_(parseAssignments(flags.validateAssignments, "--validate-set")),
      model_(flags.library, flags.model.seed, applyFlags(flags.model), flags.model.placement),
      task_(openTask(model_.plan(), {flags.validate.value_or(flags.data), Purpose::Score,
                                     std::nullopt, flags.validateTasks})),
      steps_(trained.settings().count("steps")),
      every_(flags.validateEvery.value_or((steps_ + checksPerRun - 1) / checksPerRun)) {
  if (task_->identifiers() != trainingTask.identifiers())
    fail("{} has other puzzle ids than {}, so it cannot validate this run; for ARC, use "
         "--validate-tasks",
         flags.validate.value_or(flags.data), flags.data);
  for (const std::string &name : trained.assignedOptions())
    model_.set(name, trained.options().at(name));
  for (const auto &[name, value] : assignments_)
    model_.set(name, value);
  evaluation_.sample = flags.validateSample.value_or(defaultSample(*task_));
  evaluation_.options = {std::min(defaultSolveBatch(model_), flags.microBatch.value_or(INT64_MAX)),
                         false, true};
  evaluation_.wantsStop = std::move(wantsStop);
}

void Validation::addTo(Recipe &recipe) const {
  recipe["validation"] = fmt::format("up to {} of {} every {} steps", *evaluation_.sample,
                                     task_->fingerprint(), every_);
  for (const auto &[name, value] : assignments_)
    recipe["validation's " + name] = fmt::to_string(static_cast<float>(value));
  const Settings settings = model_.settings();
  recipe["validation's cap"] = fmt::to_string(settings.count("cap"));
  recipe["validation's restarts"] = fmt::to_string(settings.restarts());
}

bool Validation::isPending(const Trainer &trainer, const RunFolder &run) const {
  const int64_t step = trainer.stepsDone();
  return step > 0 && (step % every_ == 0 || step == steps_) && !run.hasLogged(iterationsMetric);
}

void Validation::score(const Trainer &trainer, RunFolder &run) {
  for (const auto &[name, weights] : trainer.averagedWeights())
    model_.setParameter(name, weights);
  // The weights have overwritten any scalar parameter that was assigned.
  for (const auto &[name, value] : assignments_)
    model_.set(name, value);
  std::optional<Scorecard> card;
  try {
    card = evaluation_.run(model_, *task_, trainer.peers());
  } catch (const Interrupted &) {
    return;
  }
  if (!trainer.peers().leads())
    return;
  Metrics metrics;
  if (card->exact.trials > 0)
    metrics.emplace_back("validation_accuracy", card->exact.value());
  for (const auto &[name, value] : card->ownScores())
    metrics.emplace_back("validation_" + name, value);
  metrics.emplace_back(iterationsMetric, card->meanIterations());
  // The log comes last, since it marks the validation as done.
  run.offerBest(card->merit(),
                markExamples(model_.plan(), *task_, evaluation_.choose(*task_, model_.seed())));
  run.amendLog(metrics);
  latest_ = fmt::format(", validation {:.4g}", card->merit());
}

} // namespace loop::cli
