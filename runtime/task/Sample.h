// A seeded choice among numbered things.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace loop::runtime {

/// `sample` of the numbers below `count`, or else all, in order. A larger sample includes a
/// smaller.
std::vector<int64_t> sampleIndices(int64_t count, std::optional<int64_t> sample, uint64_t seed);

} // namespace loop::runtime
