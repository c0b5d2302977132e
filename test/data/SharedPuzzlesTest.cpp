// Public puzzle files as their authors saved them. They lie outside the repository.
#include "runtime/data/PuzzleFile.h"
#include "runtime/data/SudokuSolver.h"

#include <gtest/gtest.h>

namespace loop::data {
namespace {

struct PublicFile {
  const char *path;
  size_t puzzles, withSolution;
  int unsolvable = 0, ambiguous = 0; ///< Among the first `solvedPerFile`.
};

constexpr size_t solvedPerFile = 100;

constexpr PublicFile files[] = {
    {"easy/kaggle.csv", 18000, 18000},
    {"extreme/test_hard.csv", 18000, 18000},
    {"extreme/test_sudoku_bench.csv", 100, 100},
    {"extreme/train.csv", 1000, 1000},
    {"forms/advanced001.ss", 1, 0},
    {"forms/comma_grid.csv", 1, 0},
    {"forms/comment_then_lines.sdk", 5, 0},
    {"forms/easy.sdm", 100, 0},
    {"forms/euler96_grids.txt", 50, 0},
    {"forms/kaggle_puzzle_solution.csv", 10, 10},
    {"forms/kaggle_quizzes_solutions.csv", 10, 10},
    {"forms/medium.sdm", 100, 0},
    {"forms/no_solution.ss", 1, 0, 1},
    {"forms/one_line.sdk", 1, 0},
    {"forms/size_line.sdk", 1, 0},
    {"forms/sudocue_header.sdk", 1, 0},
    {"forms/very_easy.ss", 1, 0},
    {"forms/zeros_bom.sdk", 1, 0},
    {"lists/puzzles2_17_clue", 2000, 0},
    {"lists/puzzles3_magictour_top1465", 1465, 0},
    {"lists/puzzles6_forum_hardest_1106", 375, 0},
    {"lists/puzzles7_serg_benchmark", 100, 0, 0, 100},
    {"lists/sudoku-easy50.txt", 50, 0},
    {"lists/sudoku-hardest.txt", 11, 0},
    {"lists/sudoku-top95.txt", 95, 0},
    {"lists/tdoku_test_puzzles", 43, 18, 10, 15},
};

TEST(SharedPuzzles, LoadAndSolveAsDocumented) {
  std::filesystem::path folder = SHARED_DIR "/data/sudoku";
  if (!exists(folder))
    GTEST_SKIP() << folder << " is absent";
  for (const PublicFile &file : files) {
    SCOPED_TRACE(file.path);
    PuzzleList puzzles = readPuzzles(folder / file.path);
    EXPECT_EQ(puzzles.size(), file.puzzles);
    size_t withSolution = 0;
    std::array<int, 3> bySolutionCount{};
    for (size_t index = 0; index < puzzles.size(); ++index) {
      withSolution += puzzles[index].unpack().solution.has_value();
      if (index < solvedPerFile)
        ++bySolutionCount[findSolutions(puzzles[index].unpack().givens).count];
    }
    EXPECT_EQ(withSolution, file.withSolution);
    EXPECT_EQ(bySolutionCount[0], file.unsolvable);
    EXPECT_EQ(bySolutionCount[2], file.ambiguous);
  }
}

} // namespace
} // namespace loop::data
