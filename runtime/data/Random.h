// Random choices that are the same everywhere, which those of <random>'s distributions are not.
#pragma once

#include "runtime/support/Hash.h"

#include <array>
#include <cstdint>
#include <numeric>
#include <utility>

namespace loop::data {

/// SplitMix64.
class Random {
public:
  /// One of a seed's independent streams.
  explicit Random(uint64_t seed, uint64_t stream = 0)
      : state(runtime::splitMix(runtime::splitMix(seed) + stream - increment)) {}

  /// A number in [0, bound), with a bias below bound / 2^64.
  int below(int bound) {
    return static_cast<int>(runtime::splitMix(std::exchange(state, state + increment)) % bound);
  }

  template <typename Items>
  void shuffle(Items &&items) {
    for (int last = static_cast<int>(items.size()) - 1; last > 0; --last)
      std::swap(items[last], items[below(last + 1)]);
  }

  /// The numbers in [0, Size), shuffled.
  template <int Size>
  std::array<int, Size> permutation() {
    std::array<int, Size> order;
    std::iota(order.begin(), order.end(), 0);
    shuffle(order);
    return order;
  }

private:
  static constexpr uint64_t increment = runtime::splitMixIncrement;

  uint64_t state;
};

} // namespace loop::data
