// Where a model runs.
#pragma once

#include "runtime/plan/Library.h"

namespace loop::runtime {

class Device;

struct Placement {
  /// "cpu", "cuda" or "cuda:N"; or empty, for a GPU if there is one.
  std::string device = "cpu";
  /// "f32" or "bf16". A GPU's default is bf16.
  std::optional<std::string> precision = std::nullopt;
  /// Stands in for a GPU, whatever `device` says.
  std::optional<std::filesystem::path> simulator = std::nullopt;
};

/// Gives the GPU with the library's code on it, or null for the CPU.
std::shared_ptr<Device> openDevice(const Placement &placement,
                                   const std::shared_ptr<const Library> &library);

} // namespace loop::runtime
