#include "runtime/cli/Progress.h"

#include <fmt/format.h>
#include <indicators/progress_bar.hpp>

#include <unistd.h>

namespace loop::cli {
namespace {

namespace option = indicators::option;

constexpr double barSeconds = 0.1, lineSeconds = 10;
constexpr size_t barWidth = 20, textWidth = 38;

std::string clockTime(double seconds) {
  auto whole = static_cast<int64_t>(seconds);
  return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                      : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

} // namespace

Progress::Progress(std::string label, int64_t total, int64_t done)
    : label_(std::move(label)), total_(total), doneAtStart_(done) {
  // With a maximum that it never reaches, the bar keeps its line, which can then be erased.
  if (isatty(STDERR_FILENO))
    bar_ = std::make_unique<indicators::ProgressBar>(
        option::BarWidth{barWidth}, option::PrefixText{label_ + " "},
        option::MaxProgress{total + 1}, option::Stream{std::cerr});
}

Progress::~Progress() {
  if (bar_)
    std::cerr << "\r\033[K";
}

void Progress::update(int64_t done, const std::string &detail) {
  if (sinceShown_.seconds() < (bar_ ? barSeconds : lineSeconds))
    return;
  sinceShown_ = {};
  std::string text = fmt::format("{}/{}", done, total_);
  if (done > doneAtStart_) {
    double share = static_cast<double>(total_ - done) / static_cast<double>(done - doneAtStart_);
    text += fmt::format(", {} left", clockTime(running_.seconds() * share));
  }
  if (!detail.empty())
    text += ", " + detail;
  if (bar_) {
    bar_->set_option(option::PostfixText{fmt::format(" {:{}}", text, textWidth)});
    bar_->set_progress(done);
  } else {
    fmt::print(stderr, "{} {}\n", label_, text);
  }
}

} // namespace loop::cli
