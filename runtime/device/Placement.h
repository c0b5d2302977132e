// Where a model runs.
#pragma once

#include "runtime/plan/Library.h"

namespace loop::runtime {

class Device;

struct Placement {
  std::string device = "cpu"; ///< "cpu", "cuda" or "cuda:N"; or empty, for a GPU if there is one.
  std::optional<std::string> precision =
      std::nullopt; ///< "f32" or "bf16"; by default, the device's fastest.
  std::optional<std::filesystem::path> simulator = std::nullopt; ///< Stands in for any GPU.
};

/// Gives the GPU with the library's code on it, or null for the CPU.
std::shared_ptr<Device> openDevice(const Placement &placement,
                                   const std::shared_ptr<const Library> &library);

} // namespace loop::runtime
