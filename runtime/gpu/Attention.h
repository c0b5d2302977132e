// Attention of any shape, with masks and dropout, made of a device's fused kernels.
#pragma once

#include "runtime/device/Device.h"

#include <span>

namespace loop::runtime {

/// Gives the call's results. They and the operands are shaped as in the plan, after an axis for the
/// slots.
std::vector<at::Tensor> runAttention(Device &device, const VendorCall &call,
                                     std::span<const at::Tensor> operands);

/// The most that such a call allocates for each slot.
double attentionBytes(const VendorCall &call);

} // namespace loop::runtime
