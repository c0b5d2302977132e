// Takes the place of Cuda.cpp where LibTorch has no CUDA.
#include "runtime/device/Devices.h"
#include "runtime/support/Error.h"

namespace loop::runtime {

bool hasCudaDevice() { return false; }

std::shared_ptr<Device> openCuda(const std::shared_ptr<const Library> &, Precision, int) {
  fail("this runtime was built against a LibTorch without CUDA, or without CUDA's headers; use "
       "--device cpu, or build it against a CUDA build of PyTorch, as docs/gpu.md describes");
}

} // namespace loop::runtime
