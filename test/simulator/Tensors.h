// LibTorch's tensors on the simulated device. It borrows the name "ve", since LibTorch would take
// a private back end for the machine's accelerator, in every test.
#pragma once

#include <ATen/core/Tensor.h>

namespace simulator {

/// A CPU tensor on the same memory.
at::Tensor hostView(const at::Tensor &onDevice);
/// A copy with the same strides.
at::Tensor deviceCopy(const at::Tensor &onHost);

} // namespace simulator
