// The header of a table of puzzles and their solutions.
#pragma once

#include "runtime/data/TextRows.h"

#include <optional>

namespace loop::data {

struct TableHeader {
  std::string_view delimiter;
  size_t puzzleColumn, solutionColumn, columns;

  /// Throws BadLine if the row is short of fields.
  void requireColumns(const Fields &row) const;
};

/// A header names both a puzzle and a solution column. Any other is a title, and leaves the columns
/// to be told by their contents.
std::optional<TableHeader> parseHeader(std::string_view line);

} // namespace loop::data
