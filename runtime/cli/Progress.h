// Progress on standard error: a bar on a terminal, and otherwise a line now and then.
#pragma once

#include "runtime/cli/Common.h"

namespace loop::cli {

class Progress {
public:
  /// `done` is what an earlier run finished.
  Progress(std::string label, int64_t total, int64_t done = 0);
  /// Erases the bar.
  ~Progress();

  /// Cheap enough to call for every item.
  void update(int64_t done, const std::string &detail = "");

private:
  std::string label_;
  int64_t total_, doneAtStart_;
  Stopwatch running_, sinceShown_;
  bool hasBar_;
};

} // namespace loop::cli
