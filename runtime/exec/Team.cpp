#include "runtime/exec/Team.h"

#include "runtime/exec/Threads.h"

#include <emmintrin.h>

#include <thread>

namespace loop::runtime {
namespace {

constexpr std::chrono::milliseconds beatInterval{50};

/// Spins while a wait may be short, and then lets other processes have the core.
class Backoff {
public:
  void wait() {
    if (spins_ < spinLimit) {
      ++spins_;
      _mm_pause();
    } else {
      std::this_thread::yield();
    }
  }

private:
  static constexpr int spinLimit = 2000;
  int spins_ = 0;
};

} // namespace

// Parts are claimed, not assigned, so the leader never waits for a helper that has yet to start.
void Worker::share(const Offer &offer) {
  offer_ = offer;
  unfinished_.store(offer.parts - 1, std::memory_order_relaxed);
  unclaimed_.store(offer.parts - 1, std::memory_order_release);
  runPart(offer, 0);
  for (Backoff backoff; unfinished_.load(std::memory_order_acquire) > 0;)
    if (!takePart(*this))
      backoff.wait();
}

void Worker::runPart(const Offer &offer, int part) {
  offer.kernel(offer.buffers, workspace_.data(), offer.tiles * part / offer.parts,
               offer.tiles * (part + 1) / offer.parts);
}

bool Worker::takePart(Worker &leader) {
  int part = leader.unclaimed_.load(std::memory_order_relaxed);
  if (part == 0 ||
      !leader.unclaimed_.compare_exchange_strong(part, part - 1, std::memory_order_acquire))
    return false;
  runPart(leader.offer_, part);
  leader.unfinished_.fetch_sub(1, std::memory_order_release);
  return true;
}

Team::Team(int64_t scratchBytes, int64_t workspaceBytes) {
  for (int index = 0, count = threadCount(); index < count; ++index)
    workers_.emplace_back(index, scratchBytes, workspaceBytes);
}

void Team::run(int64_t leaders, const std::function<void(Worker &)> &job, Heartbeat heartbeat) {
  leaders_ = static_cast<int>(std::min<int64_t>(leaders, size()));
  cancelled_ = false;
  heartbeat_ = std::move(heartbeat);
  for (Worker &worker : workers_) {
    worker.busy_ = worker.index() < leaders_;
    worker.helpers_ = 0;
  }
  // A range holds several workers where the pool grants fewer threads, as in a nested region.
  parallelFor(size(), 1, [&](int64_t begin, int64_t end) {
    try {
      for (int64_t index = begin; index < std::min<int64_t>(end, leaders_); ++index) {
        job(workers_[index]);
        workers_[index].busy_ = false;
      }
      helpOthers(workers_[begin]);
    } catch (...) {
      cancelled_ = true;
      throw;
    }
  });
}

void Team::runAlone(const std::function<void(Worker &)> &job) {
  leaders_ = 1;
  parallelFor(1, 1, [&](int64_t, int64_t) { job(workers_[0]); });
}

void Team::forEachRow(int64_t rows, const std::function<void(int64_t row, Worker &)> &visit) {
  run(rows, [&](Worker &worker) {
    int64_t end = rows * (worker.index() + 1) / leaders_;
    for (int64_t row = rows * worker.index() / leaders_; row < end && proceed(worker); ++row)
      visit(row, worker);
  });
}

bool Team::proceed(const Worker &worker) {
  if (worker.index() == 0 && heartbeat_) {
    if (auto now = std::chrono::steady_clock::now(); now >= nextBeat_) {
      nextBeat_ = now + beatInterval;
      heartbeat_();
    }
  }
  return !cancelled_.load(std::memory_order_relaxed);
}

void Team::helpOthers(Worker &helper) {
  while (Worker *leader = leastHelped()) {
    ++leader->helpers_;
    for (Backoff backoff; leader->busy_.load(std::memory_order_relaxed);) {
      if (helper.takePart(*leader))
        backoff = {};
      else
        backoff.wait();
      if (!proceed(helper))
        return;
    }
  }
}

Worker *Team::leastHelped() {
  Worker *best = nullptr;
  for (Worker &worker : workers_)
    if (worker.busy_ && (!best || worker.helpers_ < best->helpers_))
      best = &worker;
  return best;
}

} // namespace loop::runtime
