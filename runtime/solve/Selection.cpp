#include "runtime/solve/Selection.h"

#include <algorithm>
#include <cmath>

namespace loop::runtime {

Selection::Selection(const Routine &routine, int64_t restarts, Decide decide)
    : routine_(routine), restarts_(restarts), decide_(std::move(decide)),
      score_(routine.find(Role::Metric, "restart.score")),
      ballot_(routine.find(Role::Metric, "restart.ballot")),
      results_(routine.withRole(Role::Readout)) {
  std::ranges::copy(routine.withRole(Role::Metric), std::back_inserter(results_));
}

void Selection::offer(int64_t row, const Outcome &outcome, const Frame &frame) {
  if (restarts_ == 1)
    return decide_(row, outcome, frame);
  std::unique_lock lock(mutex_);
  enter(open_[row], outcome, frame);
  if (open_[row].offered < restarts_)
    return;
  const auto closed = open_.extract(row);
  lock.unlock();
  announce(row, closed.mapped());
}

void Selection::enter(Contest &contest, const Outcome &outcome, const Frame &frame) const {
  ++contest.offered;
  contest.iterations += outcome.iterations;
  const auto ballot = ballot_ ? frame.floats(*ballot_) : std::span<const float>();
  const float given = score_ ? frame.floats(*score_).front() : 0;
  const bool finite = outcome.status != nonFinite && allFinite(ballot) && !std::isnan(given);
  const float score = finite ? given : 0;

  Candidate &held =
      contest.candidates[{finite, {ballot.begin(), finite ? ballot.end() : ballot.begin()}}];
  if (held.votes++ == 0)
    held.values = Table(results_, 1);
  else if (std::pair(score, -outcome.restart) < std::pair(held.score, -held.outcome.restart))
    return;
  held.score = score;
  held.outcome = outcome;
  held.values.store(0, frame);
}

void Selection::announce(int64_t row, const Contest &contest) const {
  const Candidate &winner =
      std::ranges::max_element(contest.candidates, {}, [](const auto &entry) {
        const auto &[key, candidate] = entry;
        return std::tuple(key.first, candidate.votes, -candidate.outcome.restart);
      })->second;
  const Arena values(routine_.arenaBytes[Scope::Slot]);
  Frame frame;
  frame.bind(Scope::Slot, values);
  winner.values.load(0, frame);
  decide_(row,
          {contest.iterations, winner.outcome.status, winner.outcome.restart,
           winner.outcome.iterations},
          frame);
}

} // namespace loop::runtime
