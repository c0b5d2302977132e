#include "runtime/cli/Progress.h"

#include <fmt/format.h>

#include <unistd.h>

namespace loop::cli {
namespace {

constexpr double barSeconds = 0.1, lineSeconds = 10;
constexpr int64_t barWidth = 20;

std::string clockTime(double seconds) {
  auto whole = static_cast<int64_t>(seconds);
  return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                      : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

} // namespace

Progress::Progress(std::string label, int64_t total, int64_t done)
    : label_(std::move(label)), total_(total), doneAtStart_(done), hasBar_(isatty(STDERR_FILENO)) {}

Progress::~Progress() {
  if (hasBar_)
    fmt::print(stderr, "\r\033[K");
}

void Progress::update(int64_t done, const std::string &detail) {
  if (sinceShown_.seconds() < (hasBar_ ? barSeconds : lineSeconds))
    return;
  sinceShown_ = {};
  std::string text = fmt::format("{}/{}", done, total_);
  if (done > doneAtStart_) {
    double share = static_cast<double>(total_ - done) / static_cast<double>(done - doneAtStart_);
    text += fmt::format(", {} left", clockTime(running_.seconds() * share));
  }
  if (!detail.empty())
    text += ", " + detail;
  if (hasBar_) {
    const std::string filled(barWidth * done / std::max<int64_t>(total_, 1), '=');
    fmt::print(stderr, "\r{} [{:{}}] {}\033[K", label_, filled, barWidth, text);
  } else {
    fmt::print(stderr, "{} {}\n", label_, text);
  }
}

} // namespace loop::cli
