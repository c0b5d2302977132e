// Prints what `loop bench` measured.
#pragma once

#include "runtime/plan/Plan.h"

#include <span>

namespace loop::cli {

struct Timing {
  int64_t batch = 0;
  double milliseconds = 0;                ///< The median.
  std::vector<double> kernelMilliseconds; ///< Each kernel's part of that, in the plan's order.
};

struct LibraryTimings {
  std::string path;
  const runtime::Plan *plan = nullptr;
  std::optional<Timing> iteration, trainStep;
};

void printTimingTables(std::span<const LibraryTimings> libraries);
void printTimingJson(std::span<const LibraryTimings> libraries);

} // namespace loop::cli
