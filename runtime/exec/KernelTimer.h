// How `loop bench` times an executor's kernels.
#pragma once

#include "runtime/plan/Plan.h"

namespace loop::runtime {

class KernelTimer {
public:
  virtual ~KernelTimer() = default;

  virtual const std::vector<Kernel> &kernels() const = 0;
  virtual void startTiming() = 0;
  /// Each kernel's part of the elapsed time since `startTiming`.
  virtual std::vector<double> kernelSeconds() const = 0;
};

} // namespace loop::runtime
