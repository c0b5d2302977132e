// Square mazes, their shortest paths and their rules.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace loop::data {

constexpr int minMazeSide = 2, maxMazeSide = 128;

/// The characters of a grid, which is a string of cells, row by row.
enum MazeCell : char { Wall = '#', Free = ' ', Start = 'S', Goal = 'G', Path = 'o' };

struct Maze {
  std::string question;
  std::optional<std::string> answer; ///< The question, with a shortest path marked.
  size_t line = 0;                   ///< Where it starts in its file; 0 if it comes from no file.
};

/// The side of a square of so many cells, or 0 if there is none.
int squareSide(size_t cells);

/// A breadth-first search of a square grid, through all but its walls.
class MazeSearch {
public:
  MazeSearch(std::string_view grid, int from);

  /// How many cells a shortest path to `cell` has, with both ends; 0 if there is none.
  int length(int cell) const { return lengths[cell]; }
  int previous(int cell) const { return parents[cell]; }
  /// Nearest first.
  const std::vector<int> &reached() const { return order; }

private:
  std::vector<int> lengths, parents, order;
};

/// Says why a grid is no question: it is not square, has another character, or has not exactly one
/// start and one goal.
std::optional<std::string> findMazeFault(std::string_view question);

/// The question with a shortest path marked, if it has one. Of several, it is the one that
/// Maze-Hard's labels take.
std::optional<std::string> solveMaze(std::string_view question);

/// Says why `answer` is not the question with a shortest path marked.
std::optional<std::string> findMazeViolation(std::string_view question, std::string_view answer);

} // namespace loop::data
