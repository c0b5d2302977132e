// The checksum that ends a library. It shows damage, and is no defence against tampering.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace loop::abi {

/// A change within any one word of 8 bytes always changes it.
inline uint64_t checksum(std::string_view bytes, uint64_t sum = 0) {
  constexpr uint64_t odd = 0x9e3779b97f4a7c15;
  sum += bytes.size();
  for (size_t first = 0; first < bytes.size(); first += sizeof sum) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[first], std::min(sizeof word, bytes.size() - first));
    sum = std::rotl((sum ^ word) * odd, 29);
  }
  return sum;
}

/// What follows a shared object in a library's file.
inline std::string sealOf(std::string_view object) {
  const uint64_t sum = checksum(object);
  return std::string("loop sum").append(reinterpret_cast<const char *>(&sum), sizeof sum);
}

} // namespace loop::abi
