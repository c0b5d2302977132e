// The matmuls and attention of a GPU target, on all slots at once.
#pragma once

#include "runtime/device/Device.h"

namespace loop::runtime {

/// `buffers` are the command's, each [slots, elements], or [1, elements] if it is shared.
std::function<void()> resolveVendorCall(Device &device, const VendorCall &call,
                                        const std::vector<at::Tensor> &buffers, int64_t slots);

/// A bound on the memory that a call takes for each slot, besides its buffers.
double temporaryBytes(const VendorCall &call);

} // namespace loop::runtime
