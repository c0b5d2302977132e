// Scores a run's weights now and then, as it trains.
#pragma once

#include "runtime/checkpoint/RunFolder.h"
#include "runtime/cli/Common.h"
#include "runtime/eval/Evaluation.h"

namespace loop::cli {

class Validation {
public:
  /// `trained` has its options and settings.
  Validation(const TrainFlags &flags, const runtime::Model &trained,
             const runtime::Task &trainingTask);

  /// What a resumed run must keep, for its scores to be comparable.
  void addTo(runtime::Recipe &recipe) const;
  /// If the step just taken is due for it, adds the scores to `metrics` and offers the weights.
  void check(const runtime::Trainer &trainer, runtime::RunFolder &run, runtime::Metrics &metrics);
  /// The latest score, for a progress bar.
  const std::string &latest() const { return latest_; }

private:
  runtime::Model model_; ///< A copy for the averaged weights.
  std::unique_ptr<runtime::Task> task_;
  runtime::Evaluation evaluation_;
  int64_t steps_, every_;
  std::string latest_;
};

} // namespace loop::cli
