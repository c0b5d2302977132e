#include "runtime/data/PackedPuzzle.h"

namespace loop::data {

PackedPuzzle::PackedPuzzle(const Puzzle &puzzle)
    : line(puzzle.line), isSolved(puzzle.solution.has_value()) {
  const Board &board = isSolved ? *puzzle.solution : puzzle.givens;
  for (int cell = 0; cell < boardCells; ++cell) {
    isGiven[cell] = puzzle.givens[cell] != 0;
    digits[cell / 2] |= board[cell] << cell % 2 * 4;
  }
}

Puzzle PackedPuzzle::unpack() const {
  Board board, givens;
  for (int cell = 0; cell < boardCells; ++cell) {
    board[cell] = digits[cell / 2] >> cell % 2 * 4 & 0xF;
    givens[cell] = board[cell] * isGiven[cell];
  }
  return {givens, isSolved ? std::optional(board) : std::nullopt, line};
}

} // namespace loop::data
