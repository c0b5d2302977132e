// A Sudoku puzzle in less memory than its text takes, for files of millions.
#pragma once

#include "runtime/data/Sudoku.h"

#include <bitset>

namespace loop::data {

class PackedPuzzle {
public:
  /// The solution, if there is one, is full and keeps the givens.
  explicit PackedPuzzle(const Puzzle &puzzle);

  Puzzle unpack() const;

private:
  size_t line;
  std::bitset<boardCells> isGiven;
  /// Two to a byte: those of the solution, or else of the givens.
  std::array<uint8_t, (boardCells + 1) / 2> digits{};
  bool isSolved;
};

static_assert(sizeof(PackedPuzzle) < boardCells);

} // namespace loop::data
