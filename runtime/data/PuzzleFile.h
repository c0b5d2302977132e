// Reads and writes files of Sudoku puzzles. docs/data.md describes the formats.
#pragma once

#include "runtime/data/Sudoku.h"

#include <filesystem>
#include <iosfwd>
#include <span>
#include <vector>

namespace loop::data {

constexpr size_t maxPuzzles = 50'000'000;
constexpr size_t maxLineBytes = 1 << 16;

/// Every puzzle in a file, in order; at least one. A solution, where there is one, has been
/// checked. Throws std::runtime_error, worded "FILE:LINE: cause", rather than skip or guess at a
/// puzzle.
std::vector<Puzzle> readPuzzles(const std::filesystem::path &path);

/// Likewise from a stream, which errors call `name`.
std::vector<Puzzle> readPuzzles(std::istream &in, const std::string &name);

/// Writes CSV with the columns `puzzle` and `solution`.
void writePuzzles(std::ostream &out, std::span<const Puzzle> puzzles);

} // namespace loop::data
