#include "runtime/data/MazeGenerator.h"

#include "runtime/data/Random.h"
#include "runtime/support/Error.h"

#include <algorithm>
#include <span>

namespace loop::data {
namespace {

/// The search for one maze gives up after drawing this many cells, which takes a few seconds.
constexpr int cellBudget = 200'000'000;

std::string drawWalls(int cells, Random &random) {
  const int wallsPerThousand = 300 + random.below(200);
  std::string grid(cells, Free);
  for (char &cell : grid)
    cell = random.below(1000) < wallsPerThousand ? Wall : Free;
  return grid;
}

/// Any cell whose shortest path from `from` has at least `minPath` cells.
std::optional<int> pickFarCell(const std::string &grid, int from, int minPath, Random &random) {
  const MazeSearch search(grid, from);
  const std::span<const int> far(
      std::ranges::lower_bound(search.reached(), minPath, {},
                               [&](int cell) { return search.length(cell); }),
      search.reached().end());
  if (far.empty())
    return std::nullopt;
  return far[random.below(static_cast<int>(far.size()))];
}

} // namespace

int usualMinPath(int side) { return std::max(2, std::min(11 * side / 3, side * side / 3)); }

Maze generateMaze(uint64_t seed, uint64_t index, int side, int minPath) {
  Random random(seed, index);
  const int cells = side * side;
  for (int drawn = 0; minPath <= cells && drawn < cellBudget; drawn += cells) {
    std::string grid = drawWalls(cells, random);
    const int anywhere = random.below(cells);
    if (grid[anywhere] == Wall)
      continue;
    // Two cells at random are all but never far enough apart, so measure from a region's far end.
    const int farEnd = MazeSearch(grid, anywhere).reached().back();
    if (const std::optional<int> start = pickFarCell(grid, farEnd, minPath, random)) {
      const int goal = pickFarCell(grid, *start, minPath, random).value();
      grid[*start] = Start;
      grid[goal] = Goal;
      return {grid, solveMaze(grid)};
    }
  }
  runtime::fail("found no maze of side {} with a path of {} cells; ask for a shorter path", side,
                minPath);
}

} // namespace loop::data
