#include "runtime/data/ArcVotes.h"

#include <algorithm>
#include <cmath>

namespace loop::data {

void ArcVotes::add(const std::string &grid, double confidence) {
  Support &own = support[grid];
  ++own.votes;
  own.confidence += std::isnan(confidence) ? 0 : std::llround(confidence * 0x1p40);
}

std::optional<int64_t> ArcVotes::rank(const std::string &grid) const {
  const auto own = support.find(grid);
  if (own == support.end())
    return std::nullopt;
  return std::ranges::count_if(support, [&](const auto &other) {
    return other.second == own->second ? other.first < grid : other.second > own->second;
  });
}

} // namespace loop::data
