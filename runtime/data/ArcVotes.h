// The vote among the grids that are given for one test input.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace loop::data {

/// It keeps each distinct grid once, and does not depend on the order of the votes.
class ArcVotes {
public:
  /// `confidence` is from 0 to 1. A NaN counts as 0.
  void add(const std::string &grid, double confidence);

  /// How many grids come before this one, if it has a vote. They are ranked by their votes, then by
  /// their mean confidence, and then by their text.
  std::optional<int64_t> rank(const std::string &grid) const;

private:
  struct Support {
    int64_t votes = 0;
    int64_t confidence = 0; ///< A sum in fixed point. At equal votes, it ranks as the mean does.

    auto operator<=>(const Support &) const = default;
  };

  std::map<std::string, Support> support;
};

} // namespace loop::data
