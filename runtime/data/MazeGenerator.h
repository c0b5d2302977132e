// Makes mazes like Maze-Hard's: walls at random, with a long way from the start to the goal.
#pragma once

#include "runtime/data/Maze.h"

#include <cstdint>

namespace loop::data {

/// Maze-Hard's 110 cells at its side of 30, and a length that is not too rare at any other.
int usualMinPath(int side);

/// Maze `index` of the endless list that `seed` names, with its answer: the same on every machine.
/// Its shortest path has at least `minPath` cells. Throws std::runtime_error if that is too rare.
Maze generateMaze(uint64_t seed, uint64_t index, int side, int minPath);

} // namespace loop::data
