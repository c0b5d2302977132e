// The scores of any number of predictions, in memory that does not grow with it.
#pragma once

#include "runtime/eval/Prediction.h"

namespace loop::runtime {

/// How many of some examples met a test.
struct Share {
  int64_t hits = 0, trials = 0;

  /// Leaves out an example that could not be tested.
  void add(std::optional<bool> hit);
  double value() const { return static_cast<double>(hits) / static_cast<double>(trials); }
  /// Wilson's 95% confidence interval.
  std::pair<double, double> interval() const;
};

class Scorecard {
public:
  explicit Scorecard(const Task &task) : tally_(task.tally()) {}

  int64_t examples = 0;
  Share exact, passed, valid;
  std::map<std::string, int64_t> statuses;

  void add(const Prediction &prediction);

  /// These need at least one prediction.
  double meanIterations() const;
  double medianIterations() const;
  int64_t maxIterations() const { return iterations_.rbegin()->first; }

  Scores ownScores() const { return tally_ ? tally_->scores() : Scores(); }
  /// The one figure to maximise: the task's own, or else the share of exact answers.
  double merit() const;

private:
  std::unique_ptr<Tally> tally_;
  std::map<int64_t, int64_t> iterations_; ///< How many examples took each number.
};

} // namespace loop::runtime
