// An exact Sudoku solver.
#pragma once

#include "runtime/data/Sudoku.h"

namespace loop::data {

struct Solutions {
  int count = 0;
  std::optional<Board> first;
};

/// Searches until it has `limit` solutions or there are no more. The default tells apart none, one
/// and several. Givens that break the rules have none.
Solutions findSolutions(const Board &givens, int limit = 2);

} // namespace loop::data
