// Scores a run's weights now and then, as it trains.
#pragma once

#include "runtime/checkpoint/RunFolder.h"
#include "runtime/cli/Common.h"
#include "runtime/eval/Evaluation.h"

namespace loop::cli {

class Validation {
public:
  /// Refuses flags that tune a validation, if none is asked for.
  static bool isWanted(const TrainFlags &flags);

  /// `trained` has its options and settings. `wantsStop` is as in Evaluation.
  Validation(const TrainFlags &flags, const runtime::Model &trained,
             const runtime::Task &trainingTask, std::function<bool()> wantsStop);

  /// What a resumed run must keep, for its scores to be comparable.
  void addTo(runtime::Recipe &recipe) const;
  /// Whether the last step taken should have scores, and has none yet.
  bool isPending(const runtime::Trainer &trainer, const runtime::RunFolder &run) const;
  /// Offers the weights and logs their scores, unless it is stopped first.
  void score(const runtime::Trainer &trainer, runtime::RunFolder &run);
  /// The latest score, for a progress bar.
  const std::string &latest() const { return latest_; }

private:
  runtime::Assignments assignments_; ///< Its own.
  runtime::Model model_;             ///< A copy for the averaged weights.
  std::unique_ptr<runtime::Task> task_;
  runtime::Evaluation evaluation_;
  int64_t steps_, every_;
  std::string latest_;
};

} // namespace loop::cli
