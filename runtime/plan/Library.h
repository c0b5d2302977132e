// Loads a library that loopc wrote.
#pragma once

#include "abi/library.h"
#include "runtime/plan/Plan.h"

#include <filesystem>
#include <memory>

namespace loop::runtime {

class Library {
public:
  /// Loads a private copy of the file, so rebuilding it changes only libraries loaded afterwards.
  explicit Library(const std::filesystem::path &path);
  ~Library();

  const Plan &plan() const { return plan_; }
  LoopCpuKernel kernel(size_t index) const { return kernels_[index]; }
  /// A hash of the file.
  uint64_t fingerprint() const { return fingerprint_; }

private:
  class Image;

  std::unique_ptr<Image> image_;
  Plan plan_;
  const LoopCpuKernel *kernels_;
  uint64_t fingerprint_;
};

} // namespace loop::runtime
