// Hashes that are the same on every machine: the source of all keys and fingerprints.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace loop::runtime {

constexpr uint64_t splitMixIncrement = 0x9e3779b97f4a7c15;

/// What SplitMix64 draws from a state. Its next state is `splitMixIncrement` more.
constexpr uint64_t splitMix(uint64_t state) {
  uint64_t bits = state + splitMixIncrement;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// Folds `word` into `state`.
constexpr uint64_t mix(uint64_t state, uint64_t word) { return splitMix(state ^ word); }

/// The uses of a seed. Each has random numbers unrelated to the others'.
enum class Stream : uint8_t { Shared, Example, Shuffle, Augment, Sample };

constexpr uint64_t randomKey(uint64_t seed, Stream stream,
                             std::initializer_list<int64_t> counters) {
  uint64_t key = mix(mix(0, seed), static_cast<uint64_t>(stream));
  for (int64_t counter : counters)
    key = mix(key, counter);
  return key;
}

constexpr uint64_t hashBytes(std::string_view bytes, uint64_t state = 0) {
  for (unsigned char byte : bytes)
    state = mix(state, byte);
  return state;
}

} // namespace loop::runtime
