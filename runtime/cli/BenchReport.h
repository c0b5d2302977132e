// Prints what `loop bench` measured.
#pragma once

#include "runtime/model/Model.h"

#include <span>

namespace loop::cli {

struct Timing {
  int64_t batch = 0;
  double milliseconds = 0; ///< The median.
  const std::vector<runtime::Kernel> *kernels = nullptr;
  std::vector<double> kernelMilliseconds; ///< Each kernel's part of the median.
};

struct LibraryTimings {
  std::string path;
  const runtime::Model *model = nullptr;
  std::optional<Timing> iteration, trainStep;
};

void printTimingTables(std::span<const LibraryTimings> libraries);
void printTimingJson(std::span<const LibraryTimings> libraries);

} // namespace loop::cli
