// An address on the simulated device is one on the host with a bit set, so that the host faults if
// it follows one.
#pragma once

#include <cstdint>

namespace simulator {

constexpr uintptr_t deviceBit = uintptr_t{1} << 55;

inline bool isOnDevice(const void *address) {
  return reinterpret_cast<uintptr_t>(address) & deviceBit;
}

/// From either kind of address to the other.
inline void *flip(const void *address) {
  return reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(address) ^ deviceBit);
}

} // namespace simulator
