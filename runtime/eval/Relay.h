// Carries each process's predictions to the leader while an evaluation goes on.
#pragma once

#include "runtime/eval/Prediction.h"
#include "runtime/peers/Peers.h"

#include <chrono>
#include <mutex>

namespace loop::runtime {

/// Thrown on every process, once any has asked to stop.
struct Interrupted : std::exception {};

/// The processes meet about once a second. So none keeps many predictions, and a wait is short
/// unless a peer has died, however unequal their work.
class Relay {
public:
  /// The leader gives `receive` every prediction, one at a time.
  Relay(const Peers &peers, std::function<void(const Prediction &)> receive)
      : peers_(peers), receive_(std::move(receive)) {}

  /// Any thread may call it.
  void send(const Prediction &prediction);
  /// To be called often, on the thread that made the relay.
  void keepInTouch(bool wantsStop);
  /// Waits until every process has finished.
  void finish();

private:
  using Clock = std::chrono::steady_clock;
  enum class Status : char { Working, Finished, Stopping };

  /// Gives whether all have finished.
  bool meet(Status status);

  const Peers &peers_;
  std::function<void(const Prediction &)> receive_;
  std::mutex mutex_;
  std::string unsent_;
  Clock::time_point lastMeeting_ = Clock::now();
};

} // namespace loop::runtime
