// The implementations of Device.
#pragma once

#include "runtime/plan/Library.h"

namespace loop::runtime {

class Device;

/// These two are in Cuda.cpp or NoCuda.cpp, as LibTorch has CUDA or not.
bool hasCudaDevice();
std::shared_ptr<Device> openCuda(const std::shared_ptr<const Library> &library, Precision precision,
                                 int index);

/// The tests' stand-in for a GPU, from the shared object at `path`.
std::shared_ptr<Device> openSimulator(const std::shared_ptr<const Library> &library,
                                      Precision precision, const std::filesystem::path &path);

} // namespace loop::runtime
