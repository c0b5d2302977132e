#include "runtime/device/Placement.h"

#include "runtime/device/Devices.h"
#include "runtime/support/Error.h"

#include <charconv>

namespace loop::runtime {

static Precision parsePrecision(const std::string &name) {
  for (Precision precision : {Precision::F32, Precision::BF16})
    if (name == toString(precision))
      return precision;
  fail("there is no precision '{}'; use bf16 or f32", name);
}

/// None for the CPU.
static std::optional<int> parseGpuIndex(std::string_view name) {
  constexpr std::string_view prefix = "cuda:";
  if (name == "cpu" || (name.empty() && !hasCudaDevice()))
    return std::nullopt;
  if (name == "cuda" || name.empty()) {
    // torchrun numbers the processes on each machine.
    const char *localRank = std::getenv("LOCAL_RANK");
    return parseGpuIndex(fmt::format("{}{}", prefix, localRank ? localRank : "0"));
  }
  if (name.starts_with(prefix)) {
    int index = 0;
    auto [end, error] = std::from_chars(name.begin() + prefix.size(), name.end(), index);
    if (error == std::errc() && end == name.end() && index >= 0)
      return index;
  }
  fail("there is no device '{}'; use cpu, cuda or cuda:N", name);
}

std::shared_ptr<Device> openDevice(const Placement &placement,
                                   const std::shared_ptr<const Library> &library) {
  const Precision precision = parsePrecision(placement.precision.value_or("bf16"));
  if (placement.simulator)
    return openSimulator(library, precision, *placement.simulator);
  if (const std::optional<int> index = parseGpuIndex(placement.device))
    return openCuda(library, precision, *index);
  if (placement.precision && precision != Precision::F32)
    fail("the CPU computes in f32 only; use --precision f32, or a GPU");
  return nullptr;
}

} // namespace loop::runtime
