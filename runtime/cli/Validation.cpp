#include "runtime/cli/Validation.h"

#include "runtime/support/Error.h"

#include <ATen/core/Tensor.h>

namespace loop::cli {
using namespace runtime;

constexpr int64_t checksPerRun = 20;

Validation::Validation(const TrainFlags &flags, const Model &trained, const Task &trainingTask)
    : model_(flags.library, flags.model.seed, applyFlags(flags.model), flags.model.placement),
      task_(openTask(model_.plan(), {flags.validate.value(), Purpose::Score, std::nullopt})),
      steps_(trained.settings().count("steps")),
      every_(flags.validateEvery.value_or((steps_ + checksPerRun - 1) / checksPerRun)) {
  if (task_->identifiers() != trainingTask.identifiers())
    fail("{} has other puzzle ids than {}, so it cannot validate this run", *flags.validate,
         flags.data);
  for (const std::string &name : trained.assignedOptions())
    model_.set(name, trained.options().at(name));
  evaluation_.sample = flags.validateSample;
  evaluation_.options = {std::min(defaultSolveBatch(model_), flags.microBatch.value_or(INT64_MAX)),
                         false, true};
}

void Validation::addTo(Recipe &recipe) const {
  recipe["validation"] = fmt::format("up to {} of {} every {} steps", *evaluation_.sample,
                                     task_->fingerprint(), every_);
}

void Validation::check(const Trainer &trainer, RunFolder &run, Metrics &metrics) {
  if (trainer.stepsDone() % every_ != 0 && trainer.stepsDone() != steps_)
    return;
  for (const auto &[name, weights] : trainer.averagedWeights())
    model_.setParameter(name, weights);
  const Scorecard card = evaluation_.run(model_, *task_, trainer.peers());
  if (!trainer.peers().leads())
    return;
  if (card.exact.trials > 0)
    metrics.emplace_back("validation_accuracy", card.exact.value());
  for (const auto &[name, value] : card.ownScores())
    metrics.emplace_back("validation_" + name, value);
  metrics.emplace_back("validation_iterations", card.meanIterations());
  run.offerBest(card.merit());
  latest_ = fmt::format(", validation {:.4g}", card.merit());
}

} // namespace loop::cli
