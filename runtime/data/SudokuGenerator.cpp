#include "runtime/data/SudokuGenerator.h"

#include "runtime/data/Houses.h"
#include "runtime/data/Random.h"
#include "runtime/data/SudokuSolver.h"

#include <fmt/format.h>
#include <stdexcept>

namespace loop::data {
namespace {

/// Fills the board from `cell` on, trying digits in a random order.
bool fillRandomly(Board &board, int cell, const PlacedDigits &placed, Random &random) {
  if (cell == boardCells)
    return true;
  for (int index : random.permutation<boardSide>()) {
    int digit = index + 1;
    if (!(placed.allowedAt(cell) >> digit & 1))
      continue;
    board[cell] = digit;
    PlacedDigits next = placed;
    next.place(cell, digit);
    if (fillRandomly(board, cell + 1, next, random))
      return true;
  }
  return false;
}

/// Blanks cells in a random order, passing over those that the solution's uniqueness needs. Empty
/// if more than `givens` are needed.
std::optional<Board> removeDigits(Board board, int givens, Random &random) {
  int left = boardCells;
  for (int cell : random.permutation<boardCells>()) {
    if (left == givens)
      break;
    uint8_t digit = std::exchange(board[cell], 0);
    if (findSolutions(board).count == 1)
      --left;
    else
      board[cell] = digit;
  }
  return left == givens ? std::optional(board) : std::nullopt;
}

} // namespace

Puzzle generatePuzzle(uint64_t seed, uint64_t index, int givens) {
  if (givens < fewestGivens || givens > boardCells)
    throw std::invalid_argument(
        fmt::format("cannot generate puzzles with {} givens: ask for {} to {}", givens,
                    fewestGivens, boardCells));
  Random random(seed, index);
  while (true) {
    Board solution{};
    fillRandomly(solution, 0, {}, random);
    if (auto board = removeDigits(solution, givens, random))
      return {*board, solution};
  }
}

} // namespace loop::data
