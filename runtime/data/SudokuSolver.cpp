// Depth-first search that makes every forced move before it branches.
#include "runtime/data/SudokuSolver.h"

#include "runtime/data/Houses.h"

#include <bit>

namespace loop::data {
namespace {

struct Position {
  Board board{};
  PlacedDigits placed;

  DigitSet candidates(int cell) const { return board[cell] != 0 ? 0 : placed.allowedAt(cell); }

  void place(int cell, int digit) {
    board[cell] = digit;
    placed.place(cell, digit);
  }
};

/// Moves of which every solution makes exactly one. With none, the position is lost.
struct Choice {
  struct Move {
    uint8_t cell, digit;
  };
  std::array<Move, boardSide> moves{};
  int count = 0;

  void add(int cell, int digit) { moves[count++] = {uint8_t(cell), uint8_t(digit)}; }
};

Choice digitsForCell(const Position &position, int cell) {
  Choice choice;
  for (DigitSet left = position.candidates(cell); left != 0; left &= left - 1)
    choice.add(cell, std::countr_zero(left));
  return choice;
}

Choice cellsForDigit(const Position &position, int house, int digit) {
  Choice choice;
  for (int cell : houses[house])
    if (position.candidates(cell) >> digit & 1)
      choice.add(cell, digit);
  return choice;
}

/// The narrowest choice: among a cell's digits, or among a digit's one or two places in a house.
/// Empty when the board is full.
std::optional<Choice> narrowestChoice(const Position &position) {
  std::array<DigitSet, boardCells> candidates{};
  int bestCell = -1, fewest = boardSide + 1;
  for (int cell = 0; cell < boardCells && fewest > 1; ++cell) {
    if (position.board[cell] != 0)
      continue;
    candidates[cell] = position.candidates(cell);
    if (int count = std::popcount(candidates[cell]); count < fewest) {
      fewest = count;
      bestCell = cell;
    }
  }
  if (bestCell < 0)
    return std::nullopt;

  Choice best = digitsForCell(position, bestCell);
  for (int house = 0; house < houseCount && best.count > 1; ++house) {
    DigitSet once = 0, twice = 0, thrice = 0;
    for (int cell : houses[house]) {
      thrice |= twice & candidates[cell];
      twice |= once & candidates[cell];
      once |= candidates[cell];
    }
    DigitSet missing = allDigits & ~position.placed.in(house);
    if (DigitSet forced = missing & ~twice)
      best = cellsForDigit(position, house, std::countr_zero(forced));
    else if (DigitSet paired = missing & ~thrice; paired != 0 && best.count > 2)
      best = cellsForDigit(position, house, std::countr_zero(paired));
  }
  return best;
}

void search(Position position, int limit, Solutions &found) {
  std::optional<Choice> choice;
  while ((choice = narrowestChoice(position)) && choice->count == 1)
    position.place(choice->moves[0].cell, choice->moves[0].digit);
  if (!choice) {
    if (found.count++ == 0)
      found.first = position.board;
    return;
  }
  for (int index = 0; index < choice->count && found.count < limit; ++index) {
    Position next = position;
    next.place(choice->moves[index].cell, choice->moves[index].digit);
    search(next, limit, found);
  }
}

} // namespace

Solutions findSolutions(const Board &givens, int limit) {
  Position start;
  for (int cell = 0; cell < boardCells; ++cell) {
    if (givens[cell] == 0)
      continue;
    if (!(start.candidates(cell) >> givens[cell] & 1))
      return {};
    start.place(cell, givens[cell]);
  }
  Solutions found;
  search(start, limit, found);
  return found;
}

} // namespace loop::data
