#include "runtime/data/ArcAugmentation.h"

#include "runtime/data/Random.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <unordered_set>

namespace loop::data {
namespace {

using runtime::mix;

/// A symmetry flips the grid, and then transposes it.
struct Symmetry {
  bool upDown, leftRight, transpose;
  uint8_t inverse;
};

constexpr std::array<Symmetry, 8> symmetries = {{{false, false, false, 0},
                                                 {false, true, true, 3},
                                                 {true, true, false, 2},
                                                 {true, false, true, 1},
                                                 {false, true, false, 4},
                                                 {true, false, false, 5},
                                                 {false, false, true, 6},
                                                 {true, true, true, 7}}};

/// A task under a symmetry, split into what recolouring keeps and what it changes. So two
/// augmentations are compared without applying either.
struct Appearance {
  uint64_t pattern = 0; ///< A hash of the grids, with each colour as its place in `palette`.
  std::vector<uint8_t> palette = {0}; ///< Black, then the colours as they first appear.

  Appearance(const ArcTask &task, uint8_t symmetry) {
    const ArcAugmentation turn{symmetry};
    for (const ArcPair &pair : task.demonstrations) {
      add(turn(pair.input));
      add(turn(*pair.output));
    }
    pattern = mix(pattern, task.tests.size());
    for (const ArcPair &pair : task.tests)
      add(turn(pair.input));
  }

  void add(const ArcGrid &grid) {
    pattern = mix(mix(pattern, grid.rows), grid.columns);
    for (uint8_t colour : grid.cells) {
      const size_t place = std::ranges::find(palette, colour) - palette.begin();
      if (place == palette.size())
        palette.push_back(colour);
      pattern = mix(pattern, place);
    }
  }

  uint64_t hashRecoloured(const ArcAugmentation &augmentation) const {
    uint64_t hash = pattern;
    for (uint8_t colour : palette)
      hash = mix(hash, augmentation.colours[colour]);
    return hash;
  }
};

} // namespace

ArcGrid ArcAugmentation::operator()(const ArcGrid &grid) const {
  const Symmetry &move = symmetries[symmetry];
  ArcGrid result = grid;
  if (move.transpose)
    std::swap(result.rows, result.columns);
  for (int row = 0; row < grid.rows; ++row)
    for (int column = 0; column < grid.columns; ++column)
      result.cells[move.transpose ? column * grid.rows + row : row * grid.columns + column] =
          colours[grid.at(move.upDown ? grid.rows - 1 - row : row,
                          move.leftRight ? grid.columns - 1 - column : column)];
  return result;
}

ArcAugmentation ArcAugmentation::inverse() const {
  ArcAugmentation result{symmetries[symmetry].inverse};
  for (uint8_t colour = 0; colour < arcColours; ++colour)
    result.colours[colours[colour]] = colour;
  return result;
}

std::string toString(const ArcAugmentation &augmentation) {
  return fmt::format("t{}|||{}", augmentation.symmetry, fmt::join(augmentation.colours, ""));
}

std::optional<ArcAugmentation> parseAugmentation(std::string_view name) {
  const ArcAugmentation identity;
  if (name.size() != toString(identity).size())
    return std::nullopt;
  auto digit = [](char character) { return static_cast<uint8_t>(character - '0'); };
  ArcAugmentation parsed{digit(name[1])};
  std::transform(name.end() - arcColours, name.end(), parsed.colours.begin(), digit);
  if (parsed.symmetry >= symmetries.size() || toString(parsed) != name ||
      !std::ranges::is_permutation(parsed.colours, identity.colours))
    return std::nullopt;
  return parsed;
}

uint64_t hashVisible(const ArcTask &task) { return Appearance(task, 0).hashRecoloured({}); }

std::vector<ArcAugmentation> distinctAugmentations(const ArcTask &task, int64_t count) {
  std::vector<Appearance> appearances;
  std::unordered_set<uint64_t> patterns, seen;
  for (size_t symmetry = 0; symmetry < symmetries.size(); ++symmetry)
    patterns.insert(appearances.emplace_back(task, symmetry).pattern);
  int64_t possible = std::ssize(patterns);
  for (int place = 1; place < std::ssize(appearances[0].palette); ++place)
    possible *= arcColours - place;

  std::vector<ArcAugmentation> chosen;
  Random random(hashVisible(task));
  for (ArcAugmentation next; std::ssize(chosen) < std::min(count, possible);) {
    if (seen.insert(appearances[next.symmetry].hashRecoloured(next)).second)
      chosen.push_back(next);
    next.symmetry = random.below(symmetries.size());
    random.shuffle(std::span(next.colours).subspan(1));
  }
  return chosen;
}

} // namespace loop::data
