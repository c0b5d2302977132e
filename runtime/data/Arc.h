// ARC's grids and tasks, and a grid's tokens on a square canvas.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace loop::data {

constexpr int arcColours = 10, arcMaxSide = 30;
/// Token 0 is padding, 1 is an end mark, and colour c is c + 2.
constexpr int arcEndMark = 1, arcFirstColour = 2, arcVocabulary = arcFirstColour + arcColours;

struct ArcGrid {
  int rows = 0, columns = 0;
  std::vector<uint8_t> cells; ///< Row by row.

  uint8_t at(int row, int column) const { return cells[row * columns + column]; }
  bool operator==(const ArcGrid &) const = default;
};

struct ArcPair {
  ArcGrid input;
  std::optional<ArcGrid> output; ///< Only a test pair may lack it.
};

struct ArcTask {
  std::string name;
  std::string origin; ///< Its file and name, for messages.
  std::vector<ArcPair> demonstrations, tests;
  bool heldOut = true; ///< Whether its test pairs are scored, and so not trained on.
};

/// Rows of digits, separated by '/'.
std::string toString(const ArcGrid &grid);

/// Where a grid's top left cell lies on the canvas.
struct ArcOffset {
  int row = 0, column = 0;
};

/// A canvas of `side` by `side` tokens with a grid that fits it, end marks below and to the
/// right where there is room, and `padding`.
std::vector<int32_t> paint(const ArcGrid &grid, ArcOffset offset, int32_t padding, int side);

/// The largest rectangle of colours at the top left; of equal ones, that with the fewest rows.
ArcGrid crop(std::span<const int32_t> canvas, int side);

} // namespace loop::data
