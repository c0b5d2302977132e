// Reads and writes files of mazes. docs/data.md describes the formats.
#pragma once

#include "runtime/data/Maze.h"

#include <iosfwd>
#include <span>

namespace loop::data {

constexpr size_t maxMazes = 1'000'000;

/// Whether the first lines of a text have a maze, even a damaged one, and no Sudoku.
bool holdsMazes(std::istream &in);

/// Every maze in a text, in order: at least one, and all of one size. An answer, where there is
/// one, has been checked. Throws std::runtime_error, worded "NAME:LINE: cause".
std::vector<Maze> readMazes(std::istream &in, const std::string &name);

/// Writes Maze-Hard's CSV. Each maze has its answer, and is rated by the cells on its path.
void writeMazes(std::ostream &out, std::span<const Maze> mazes);

} // namespace loop::data
