// All slots iterate together, and the device freezes those that halt. Between replays the host
// reads them out and refills them, or narrows the batch once no example is left to take.
#include "runtime/gpu/Batch.h"
#include "runtime/gpu/Spares.h"
#include "runtime/solve/Schedulers.h"

#include <algorithm>
#include <numeric>

namespace loop::runtime {
namespace {

/// More would waste iterations on frozen slots, and fewer would wait for the host more often. An
/// even number ends in the state arena that it began in, so one graph serves each width.
constexpr int64_t stepsPerReplay = 4;

class Scheduler {
public:
  explicit Scheduler(const SolveJob &job)
      : job_(job), routine_(job.model.plan().solve),
        batch_(job.model.spares().lend(job.model, Mode::Solve, job.batch)), seats_(job.batch),
        seated_(roomFor(job.model, job.feed, job.batch)),
        progress_(
            {batch_->buffer(Role::State, "$status"), batch_->buffer(Role::State, "$iterations")},
            job.batch),
        readouts_(routine_.withRole(Role::Readout), job.batch),
        metrics_(routine_.withRole(Role::Metric), job.batch),
        values_(routine_.arenaBytes[Scope::Slot]) {
    halts_ = routine_.halts();
  }

  void run() {
    Bindings bindings = job_.bindings;
    bindings.cap = job_.cap;
    batch_->bind(job_.model, std::move(bindings));
    admit(refill(), /*prepare=*/true);
    while (true) {
      batch_->replay({.steps = stepsPerReplay});
      const bool freed = finishHalted();
      if (job_.heartbeat)
        job_.heartbeat();
      if (!freed)
        continue;
      if (nextRun_ < job_.runs())
        admit(refill());
      else if (std::ranges::none_of(seats_, &Seat::running))
        return;
      else if (narrow())
        admit(std::vector(seats_.size(), false));
    }
  }

private:
  /// A slot's example. One that has stopped stays there, frozen, until another takes its place.
  struct Seat {
    int64_t run = 0;
    Visit visit;
    bool running = false;
  };

  /// Gives the slots that took an example.
  std::vector<bool> refill() {
    std::vector<bool> fresh(seats_.size());
    for (int64_t slot = 0; slot < std::ssize(seats_) && nextRun_ < job_.runs(); ++slot) {
      if (seats_[slot].running)
        continue;
      seats_[slot] = {nextRun_, job_.fetch(nextRun_, seated_, slot), true};
      ++nextRun_;
      fresh[slot] = true;
    }
    return fresh;
  }

  void admit(const std::vector<bool> &fresh, bool prepare = false) {
    std::vector<Visit> visits(seats_.size());
    std::ranges::transform(seats_, visits.begin(), &Seat::visit);
    batch_->enter(visits, fresh, seated_.inputs, seated_.states);
    batch_->run({.prepare = prepare, .admit = true});
  }

  /// Gives whether any example has stopped since the last time.
  bool finishHalted() {
    batch_->download(std::array{&progress_});
    const Column &status = progress_.columns[0], &iterations = progress_.columns[1];
    std::vector<int64_t> stopped;
    for (int64_t slot = 0; slot < std::ssize(seats_); ++slot)
      if (seats_[slot].running && status.scalar(slot) != 0)
        stopped.push_back(slot);
    if (stopped.empty())
      return false;

    batch_->run({.readout = true});
    batch_->download(std::array{&readouts_, &metrics_}, stopped);
    Frame frame;
    frame.bind(Scope::Slot, values_);
    for (int64_t index = 0; index < std::ssize(stopped); ++index) {
      const int64_t slot = stopped[index], halt = static_cast<int64_t>(status.scalar(slot));
      readouts_.load(index, frame);
      metrics_.load(index, frame);
      seats_[slot].running = false;
      job_.finish(seats_[slot].run, static_cast<int64_t>(iterations.scalar(slot)),
                  halt > 0 ? halts_.at(halt - 1) : nullptr, frame);
    }
    return true;
  }

  /// Halves the width for as long as the running examples fit. Gives whether it did.
  bool narrow() {
    const auto running = static_cast<size_t>(std::ranges::count_if(seats_, &Seat::running));
    size_t width = seats_.size();
    while (width / 2 >= running)
      width /= 2;
    if (width == seats_.size())
      return false;
    std::vector<int64_t> kept(seats_.size());
    std::iota(kept.begin(), kept.end(), 0);
    std::ranges::stable_partition(kept, [&](int64_t slot) { return seats_[slot].running; });
    kept.resize(width);
    batch_->compact(kept);
    std::vector<Seat> seats(width);
    Examples seated = roomFor(job_.model, job_.feed, std::ssize(kept));
    for (int64_t place = 0; place < std::ssize(kept); ++place) {
      seats[place] = seats_[kept[place]];
      seated.inputs.copyRow(place, seated_.inputs, kept[place]);
    }
    seated_ = std::move(seated);
    seats_ = std::move(seats);
    return true;
  }

  const SolveJob &job_;
  const Routine &routine_; ///< The CPU's, which describes the tables.
  std::vector<const Buffer *> halts_;
  std::shared_ptr<Batch> batch_;
  std::vector<Seat> seats_;
  int64_t nextRun_ = 0;
  Examples seated_;
  Table progress_, readouts_, metrics_; ///< Each has a row for each slot.
  Arena values_;                        ///< One example's results.
};

} // namespace

void solveOnGpu(const SolveJob &job) { Scheduler(job).run(); }

} // namespace loop::runtime
