#include "runtime/data/Maze.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>

namespace loop::data {

static int locate(std::string_view grid, MazeCell cell) {
  return static_cast<int>(grid.find(cell));
}

static int shortestLength(std::string_view grid) {
  return MazeSearch(grid, locate(grid, Start)).length(locate(grid, Goal));
}

static std::string cellName(std::string_view grid, size_t cell) {
  const int side = squareSide(grid.size());
  return fmt::format("row {}, column {}", cell / side + 1, cell % side + 1);
}

int squareSide(size_t cells) {
  const size_t side = std::lround(std::sqrt(cells));
  return side * side == cells ? static_cast<int>(side) : 0;
}

MazeSearch::MazeSearch(std::string_view grid, int from)
    : lengths(grid.size()), parents(grid.size()), order{from} {
  const int side = squareSide(grid.size());
  lengths[from] = 1;
  for (size_t next = 0; next < order.size(); ++next) {
    const int cell = order[next], row = cell / side, column = cell % side;
    auto visit = [&](bool isInside, int neighbour) {
      if (!isInside || grid[neighbour] == Wall || lengths[neighbour] != 0)
        return;
      lengths[neighbour] = lengths[cell] + 1;
      parents[neighbour] = cell;
      order.push_back(neighbour);
    };
    // This order decides between paths of equal length.
    visit(row + 1 < side, cell + side);
    visit(column > 0, cell - 1);
    visit(column + 1 < side, cell + 1);
    visit(row > 0, cell - side);
  }
}

std::optional<std::string> findMazeFault(std::string_view question) {
  const int side = squareSide(question.size());
  if (side < minMazeSide || side > maxMazeSide)
    return fmt::format("the maze has {} cells, which is not a square of side {} to {}; spaces are "
                       "cells, so none may be added or trimmed",
                       question.size(), minMazeSide, maxMazeSide);
  if (size_t cell = question.find_first_not_of("# SG"); cell != std::string_view::npos)
    return fmt::format("{} of the maze is {:?}; expected '#', ' ', 'S' or 'G'",
                       cellName(question, cell), question[cell]);
  for (char end : {Start, Goal})
    if (auto count = std::ranges::count(question, end); count != 1)
      return fmt::format("the maze has {} cells marked '{}', and needs one", count, end);
  return std::nullopt;
}

std::optional<std::string> solveMaze(std::string_view question) {
  const MazeSearch search(question, locate(question, Start));
  const int goal = locate(question, Goal);
  if (search.length(goal) == 0)
    return std::nullopt;
  std::string answer(question);
  for (int cell = search.previous(goal); answer[cell] != Start; cell = search.previous(cell))
    answer[cell] = Path;
  return answer;
}

std::optional<std::string> findMazeViolation(std::string_view question, std::string_view answer) {
  if (auto fault = findMazeFault(question))
    return fault;
  if (answer.size() != question.size())
    return fmt::format("it has {} cells, and the maze has {}", answer.size(), question.size());
  for (size_t cell = 0; cell < question.size(); ++cell)
    if (answer[cell] != question[cell] && (answer[cell] != Path || question[cell] != Free))
      return fmt::format("{} is {:?} where the maze has {:?}", cellName(question, cell),
                         answer[cell], question[cell]);
  const int shortest = shortestLength(question);
  if (shortest == 0)
    return "the maze has no path from the start to the goal";
  std::string pathOnly(answer);
  std::ranges::replace(pathOnly, char{Free}, char{Wall});
  if (shortestLength(pathOnly) == 0)
    return "the path does not join the start to the goal";
  if (auto marked = std::ranges::count(answer, char{Path}) + 2; marked != shortest)
    return fmt::format("the path has {} cells, and the shortest has {}", marked, shortest);
  return std::nullopt;
}

} // namespace loop::data
