#include "runtime/eval/Relay.h"

#include <sstream>
#include <utility>

namespace loop::runtime {

void Relay::send(const Prediction &prediction) {
  const std::lock_guard lock(mutex_);
  if (peers_.leads())
    receive_(prediction);
  else
    unsent_ += prediction.toJson();
}

void Relay::keepInTouch(bool wantsStop) {
  if (wantsStop || Clock::now() - lastMeeting_ >= std::chrono::seconds(1))
    meet(wantsStop ? Status::Stopping : Status::Working);
}

void Relay::finish() {
  while (!meet(Status::Finished)) {
  }
}

bool Relay::meet(Status status) {
  std::string own(1, static_cast<char>(status));
  {
    const std::lock_guard lock(mutex_);
    own += std::exchange(unsent_, {});
  }
  bool allFinished = true;
  for (const std::string &message : peers_.gather(own)) {
    std::istringstream in(message);
    const auto theirs = static_cast<Status>(in.get());
    if (theirs == Status::Stopping)
      throw Interrupted();
    allFinished &= theirs == Status::Finished;
    for (std::string line; peers_.leads() && std::getline(in, line);)
      send(Prediction::fromJson(line));
  }
  lastMeeting_ = Clock::now();
  return allFinished;
}

} // namespace loop::runtime
