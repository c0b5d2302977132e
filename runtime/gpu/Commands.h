// Resolves the commands of a phase to launches on a device.
#pragma once

#include "runtime/device/Device.h"

namespace loop::runtime {

/// Where a phase finds its buffers on a device.
struct DeviceFrame {
  PerScope<at::Tensor> arenas; ///< Bytes.
  std::vector<at::Tensor> parameters;
  std::map<std::string, at::Tensor> draws; ///< Supplied numbers, with a row for each slot.
  int64_t capacity = 0;                    ///< How many slots the arenas have room for.
  int64_t width = 0;                       ///< How many of those, from the first, are in use.

  /// As [width, elements], or [1, elements] if it is shared.
  at::Tensor view(const Buffer &buffer) const;
};

/// `routine` belongs to the device's target.
void appendPhase(Work &work, Device &device, const Routine &routine, Phase phase,
                 const DeviceFrame &frame);

} // namespace loop::runtime
