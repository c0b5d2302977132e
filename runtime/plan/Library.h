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
  LoopCpuKernel kernel(size_t index) const { return exported_->cpu_kernels[index]; }
  const char *ptx(Precision precision) const {
    return precision == Precision::F32 ? exported_->ptx : exported_->ptx_bf16;
  }

private:
  class Image;

  std::unique_ptr<Image> image_;
  Plan plan_;
  const LoopLibrary *exported_;
};

} // namespace loop::runtime
