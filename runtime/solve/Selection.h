// The choice among an example's restarts, which finish in any order.
#pragma once

#include "runtime/solve/Solve.h"

#include <mutex>

namespace loop::runtime {

/// The restart with the highest score wins, or the first of those with the commonest ballot. Ties
/// go to the earlier restart, and one that is not finite wins only if none is.
class Selection {
public:
  Selection(const Routine &routine, int64_t restarts, Decide decide);

  /// Takes a restart's readouts and metrics. Several threads may call it at once.
  void offer(int64_t row, const Outcome &outcome, const Frame &frame);

private:
  /// The best so far of the restarts that have cast one ballot.
  struct Candidate {
    int64_t votes = 0;
    float score = 0;
    Outcome outcome;
    Table values;
  };

  struct Contest {
    int64_t offered = 0, iterations = 0;
    /// By whether they are finite, and by ballot.
    std::map<std::pair<bool, std::vector<float>>, Candidate> candidates;
  };

  void enter(Contest &contest, const Outcome &outcome, const Frame &frame) const;
  void announce(int64_t row, const Contest &contest) const;

  const Routine &routine_;
  int64_t restarts_;
  Decide decide_;
  const Buffer *score_, *ballot_;
  std::vector<Buffer> results_;
  std::mutex mutex_;
  std::map<int64_t, Contest> open_; ///< By row.
};

} // namespace loop::runtime
