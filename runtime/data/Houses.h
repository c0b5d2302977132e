// The 27 houses of a board (9 rows, 9 columns, then 9 boxes), each of which holds every digit once.
#pragma once

#include "runtime/data/Sudoku.h"

namespace loop::data {

constexpr int houseCount = 3 * boardSide;

/// A cell's row, column and box.
constexpr std::array<int, 3> housesOf(int cell) {
  int row = cell / boardSide, column = cell % boardSide;
  return {row, boardSide + column, 2 * boardSide + row / 3 * 3 + column / 3};
}

/// The cells of each house.
inline constexpr auto houses = [] {
  std::array<std::array<uint8_t, boardSide>, houseCount> cells{};
  std::array<int, houseCount> filled{};
  for (int cell = 0; cell < boardCells; ++cell)
    for (int house : housesOf(cell))
      cells[house][filled[house]++] = cell;
  return cells;
}();

/// Bit n stands for digit n.
using DigitSet = uint16_t;
constexpr DigitSet allDigits = 0b11'1111'1110;

/// The digits that each house holds so far.
class PlacedDigits {
public:
  DigitSet in(int house) const { return placed[house]; }

  DigitSet allowedAt(int cell) const {
    auto [row, column, box] = housesOf(cell);
    return allDigits & ~(placed[row] | placed[column] | placed[box]);
  }

  void place(int cell, int digit) {
    for (int house : housesOf(cell))
      placed[house] |= 1 << digit;
  }

private:
  std::array<DigitSet, houseCount> placed{};
};

} // namespace loop::data
