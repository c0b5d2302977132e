// Threads that each work through their own examples, and then help those that are still busy.
#pragma once

#include "abi/library.h"
#include "runtime/exec/Memory.h"

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>

namespace loop::runtime {

/// One thread's private memory, and the place where it offers tiles to its helpers.
class Worker {
public:
  Worker(int index, int64_t scratchBytes, int64_t workspaceBytes)
      : index_(index), scratch_(scratchBytes), workspace_(workspaceBytes) {}

  int index() const { return index_; }
  const Arena &scratch() const { return scratch_; }

  /// Runs every tile of a kernel, in at most `maxParts` parts if other threads are helping.
  void runKernel(LoopCpuKernel kernel, void *const *buffers, int64_t tiles, int maxParts) {
    int parts = std::min(maxParts, helpers_.load(std::memory_order_relaxed) + 1);
    if (parts > 1)
      share({kernel, buffers, tiles, parts});
    else
      kernel(buffers, workspace_.data(), 0, tiles);
  }

private:
  friend class Team;
  static constexpr size_t cacheLine = 64;

  struct Offer {
    LoopCpuKernel kernel;
    void *const *buffers;
    int64_t tiles;
    int parts;
  };

  void share(const Offer &offer);
  void runPart(const Offer &offer, int part);
  /// Runs a part of `leader`'s offer, if one is left.
  bool takePart(Worker &leader);

  int index_;
  Arena scratch_, workspace_;
  std::atomic<int> helpers_ = 0;

  // Helpers poll this cache line.
  alignas(cacheLine) Offer offer_{};
  std::atomic<int> unclaimed_ = 0, unfinished_ = 0;
  std::atomic<bool> busy_ = false;
};

/// Called on the caller's thread several times a second. It may throw to stop the work.
using Heartbeat = std::function<void()>;

class Team {
public:
  /// One worker for each thread in the pool.
  Team(int64_t scratchBytes, int64_t workspaceBytes);

  int size() const { return static_cast<int>(workers_.size()); }
  /// How many workers have a job of their own in the current or last run.
  int leaders() const { return leaders_; }

  /// Runs `job` on the first `leaders` workers (or on all, if they are fewer) in one parallel
  /// region. A thread with no job left shares the kernels of another until all are done.
  void run(int64_t leaders, const std::function<void(Worker &)> &job, Heartbeat heartbeat = {});

  /// Runs a job that has nothing to share on the caller's thread, and wakes no other.
  void runAlone(const std::function<void(Worker &)> &job);

  /// Gives each leader a fixed range of [0, rows), to visit in order.
  void forEachRow(int64_t rows, const std::function<void(int64_t row, Worker &)> &visit);

  /// A long job calls this often, and returns if it is false: another thread has thrown.
  bool proceed(const Worker &worker);

private:
  void helpOthers(Worker &helper);
  Worker *leastHelped();

  std::deque<Worker> workers_;
  int leaders_ = 0;
  std::atomic<bool> cancelled_ = false;
  Heartbeat heartbeat_;
  std::chrono::steady_clock::time_point nextBeat_;
};

} // namespace loop::runtime
