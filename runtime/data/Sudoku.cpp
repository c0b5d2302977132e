#include "runtime/data/Sudoku.h"

#include "runtime/data/Houses.h"
#include "runtime/data/Random.h"

#include <fmt/format.h>

namespace loop::data {
namespace {

std::string cellName(int cell) {
  return fmt::format("row {}, column {}", cell / boardSide + 1, cell % boardSide + 1);
}

/// An order of the nine rows, or columns, that keeps each group of three together.
std::array<int, boardSide> shuffledLines(Random &random) {
  std::array<int, boardSide> lines;
  auto next = lines.begin();
  for (int group : random.permutation<3>())
    for (int line : random.permutation<3>())
      *next++ = 3 * group + line;
  return lines;
}

} // namespace

std::string toString(const Board &board, char blank) {
  std::string text(boardCells, blank);
  for (int cell = 0; cell < boardCells; ++cell)
    if (board[cell] != 0)
      text[cell] = static_cast<char>('0' + board[cell]);
  return text;
}

std::optional<std::string> findViolation(const Board &givens, const Board &answer) {
  for (int cell = 0; cell < boardCells; ++cell) {
    if (answer[cell] < 1 || answer[cell] > boardSide)
      return fmt::format("{} has no digit", cellName(cell));
    if (givens[cell] != 0 && givens[cell] != answer[cell])
      return fmt::format("{} is {} where the puzzle gives {}", cellName(cell), answer[cell],
                         givens[cell]);
  }
  constexpr std::array kinds{"row", "column", "box"};
  for (int house = 0; house < houseCount; ++house) {
    DigitSet seen = 0;
    for (int cell : houses[house]) {
      if (seen >> answer[cell] & 1)
        return fmt::format("{} {} has two {}s", kinds[house / boardSide], house % boardSide + 1,
                           answer[cell]);
      seen |= 1 << answer[cell];
    }
  }
  return std::nullopt;
}

Board augment(const Board &board, uint64_t key) {
  Random random(key);
  auto digits = random.permutation<boardSide>();
  bool transposed = random.below(2) == 1;
  auto rows = shuffledLines(random);
  auto columns = shuffledLines(random);

  Board result;
  for (int cell = 0; cell < boardCells; ++cell) {
    int row = rows[cell / boardSide], column = columns[cell % boardSide];
    int digit = board[transposed ? column * boardSide + row : row * boardSide + column];
    result[cell] = digit == 0 ? 0 : digits[digit - 1] + 1;
  }
  return result;
}

} // namespace loop::data
