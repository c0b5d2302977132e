// Reads and writes files of Sudoku puzzles. docs/data.md describes the formats.
#pragma once

#include "runtime/data/PackedPuzzle.h"

#include <deque>
#include <filesystem>
#include <iosfwd>
#include <span>

namespace loop::data {

constexpr size_t maxPuzzles = 50'000'000;

/// Unlike a vector, it never holds its puzzles twice as it grows.
using PuzzleList = std::deque<PackedPuzzle>;

/// Every puzzle in a file, in order; at least one. A solution, where there is one, has been
/// checked. Throws std::runtime_error, worded "FILE:LINE: cause", rather than skip or guess at a
/// puzzle.
PuzzleList readPuzzles(const std::filesystem::path &path);

/// Likewise from a stream, which errors call `name`.
PuzzleList readPuzzles(std::istream &in, const std::string &name);

/// Writes CSV with the columns `puzzle` and `solution`.
void writePuzzles(std::ostream &out, std::span<const Puzzle> puzzles);

} // namespace loop::data
