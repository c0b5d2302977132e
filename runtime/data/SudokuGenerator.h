// Makes Sudoku puzzles that have exactly one solution.
#pragma once

#include "runtime/data/Sudoku.h"

namespace loop::data {

/// Puzzles with as few as 17 givens exist, but removing digits at random all but never finds them.
constexpr int fewestGivens = 22;

/// Puzzle `index` of the endless list that `seed` names, with its solution: the same on every
/// machine. Throws std::invalid_argument unless `givens` is from `fewestGivens` to 81.
Puzzle generatePuzzle(uint64_t seed, uint64_t index, int givens);

} // namespace loop::data
