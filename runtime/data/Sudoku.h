// Sudoku boards, their rules and their symmetries.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace loop::data {

constexpr int boardSide = 9;
constexpr int boardCells = boardSide * boardSide;

/// The cells row by row: 0 for a blank, else the digit. A model's token for a cell is that plus 1.
using Board = std::array<uint8_t, boardCells>;

struct Puzzle {
  Board givens{};
  std::optional<Board> solution;
  size_t line = 0; ///< Where it starts in its file, from 1; 0 if it comes from no file.
};

/// 81 characters, with `blank` for an empty cell.
std::string toString(const Board &board, char blank = '.');

/// Says in words why `answer` does not solve `givens`: a cell without a digit from 1 to 9, a
/// changed given, or a digit that repeats in a row, column or box. Empty if it does solve them.
std::optional<std::string> findViolation(const Board &givens, const Board &answer);

inline bool solves(const Board &givens, const Board &answer) {
  return !findViolation(givens, answer);
}

/// Relabels the digits, transposes half of the time, and reorders bands, stacks and the rows and
/// columns within them. `key` alone picks the symmetry, so one key serves a puzzle and its
/// solution.
Board augment(const Board &board, uint64_t key);

} // namespace loop::data
