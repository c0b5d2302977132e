#include "runtime/data/PackedPuzzle.h"
#include "runtime/data/SudokuGenerator.h"
#include "runtime/data/SudokuSolver.h"

#include <algorithm>
#include <gtest/gtest.h>
#include <set>

namespace loop::data {
namespace {

int countGivens(const Board &board) { return boardCells - std::ranges::count(board, 0); }

/// Valid by construction: each row is the one above, turned by three places, or four at a new band.
Board patternedSolution() {
  Board board;
  for (int row = 0; row < boardSide; ++row)
    for (int column = 0; column < boardSide; ++column)
      board[row * boardSide + column] = (3 * row + row / 3 + column) % boardSide + 1;
  return board;
}

/// Tries every digit in every blank, sharing no code with the solver.
int countByBruteForce(Board board, int cell = 0) {
  if (cell == boardCells)
    return 1;
  if (board[cell] != 0)
    return countByBruteForce(board, cell + 1);
  std::array<bool, 10> taken{};
  for (int other = 0; other < boardCells; ++other)
    if (other / 9 == cell / 9 || other % 9 == cell % 9 ||
        (other / 27 == cell / 27 && other % 9 / 3 == cell % 9 / 3))
      taken[board[other]] = true;
  int count = 0;
  for (board[cell] = 1; board[cell] <= 9; ++board[cell])
    count += taken[board[cell]] ? 0 : countByBruteForce(board, cell + 1);
  return count;
}

TEST(PackedPuzzle, UnpacksToTheSame) {
  Puzzle puzzle = generatePuzzle(3, 0, 25);
  puzzle.line = 7;
  for (const std::optional<Board> &solution : {puzzle.solution, {}}) {
    puzzle.solution = solution;
    const Puzzle unpacked = PackedPuzzle(puzzle).unpack();
    EXPECT_EQ(unpacked.givens, puzzle.givens);
    EXPECT_EQ(unpacked.solution, solution);
    EXPECT_EQ(unpacked.line, 7);
  }
}

TEST(Rules, NameWhatIsBroken) {
  Board solution = patternedSolution(), answer = solution;
  EXPECT_TRUE(solves({}, solution));
  EXPECT_TRUE(solves(solution, solution));

  for (uint8_t noDigit : {0, 10, 255}) {
    answer[10] = noDigit;
    EXPECT_EQ(findViolation({}, answer), "row 2, column 2 has no digit");
  }
  answer[10] = 4;
  EXPECT_EQ(findViolation({}, answer), "row 2 has two 4s");
  EXPECT_EQ(findViolation(solution, answer), "row 2, column 2 is 4 where the puzzle gives 5");

  answer = solution;
  std::swap(answer[0], answer[1]);
  EXPECT_EQ(findViolation({}, answer), "column 1 has two 2s");

  answer = solution;
  std::swap_ranges(&answer[18], &answer[27], &answer[27]);
  EXPECT_EQ(findViolation({}, answer), "box 1 has two 2s");
}

TEST(Solver, CountsAsBruteForceDoes) {
  for (int index = 0; index < 40; ++index) {
    Board board = generatePuzzle(1, index, 40).givens;
    std::fill_n(board.begin() + boardCells - index / 2, index / 2, 0);
    Solutions found = findSolutions(board, 1'000'000);
    EXPECT_EQ(found.count, countByBruteForce(board));
    EXPECT_TRUE(solves(board, found.first.value()));
  }
}

TEST(Solver, StopsAtTheLimit) { EXPECT_EQ(findSolutions({}, 7).count, 7); }

TEST(Solver, FindsNothingForBrokenOrHopelessGivens) {
  EXPECT_EQ(findSolutions({5, 5}).count, 0);
  Board noPlaceForNine{1, 2, 3, 4, 5, 6, 7, 8};
  noPlaceForNine[boardCells - 1] = 9;
  EXPECT_EQ(findSolutions(noPlaceForNine).first, std::nullopt);
}

TEST(Generator, GivesUniquePuzzlesWithTheGivensAsked) {
  for (int givens : {fewestGivens, 25, 30, 36, 80, 81})
    for (int index = 0; index < 4; ++index) {
      Puzzle puzzle = generatePuzzle(2, index, givens);
      EXPECT_EQ(countGivens(puzzle.givens), givens);
      EXPECT_EQ(findSolutions(puzzle.givens).count, 1);
      EXPECT_TRUE(solves(puzzle.givens, puzzle.solution.value()));
    }
}

TEST(Generator, IsTheSameEverywhere) {
  EXPECT_EQ(toString(generatePuzzle(1, 0, 36).givens),
            "..2..5.71.5.7....47.1.3.......8.9.6..29..7..357.41.2.9....52.47467..8...215.7.8..");
}

TEST(Generator, SharesNoPuzzleBetweenSeedsOrIndices) {
  std::set<Board> solutions;
  for (int seed = 0; seed < 15; ++seed)
    for (int index = 0; index < 15; ++index)
      EXPECT_TRUE(solutions.insert(generatePuzzle(seed, index, 81).givens).second);
}

TEST(Generator, RefusesCountsOutOfReach) {
  for (int givens : {-1, 0, 17, fewestGivens - 1, 82})
    EXPECT_THROW(generatePuzzle(0, 0, givens), std::invalid_argument);
}

TEST(Augment, KeepsAPuzzleAndItsSolutionTogether) {
  Puzzle puzzle = generatePuzzle(3, 0, 30);
  std::set<Board> seen;
  for (uint64_t key = 0; key < 200; ++key) {
    Board givens = augment(puzzle.givens, key);
    EXPECT_EQ(countGivens(givens), 30);
    EXPECT_EQ(findSolutions(givens).first, augment(puzzle.solution.value(), key));
    EXPECT_TRUE(seen.insert(givens).second);
  }
}

TEST(Augment, SpreadsCellsAndDigitsEvenlyAndTransposesHalfTheTime) {
  constexpr int keys = 8100;
  std::array<int, boardCells> cells{};
  std::array<int, boardSide + 1> digits{};
  int inOneRow = 0;
  for (uint64_t key = 0; key < keys; ++key) {
    Board board = augment({1, 2}, key);
    std::string text = toString(board);
    size_t first = text.find_first_not_of('.'), last = text.find_last_not_of('.');
    for (size_t cell : {first, last}) {
      ++cells[cell];
      ++digits[board[cell]];
    }
    inOneRow += first / boardSide == last / boardSide;
  }
  for (int count : cells)
    EXPECT_NEAR(count, 200, 60);
  for (int digit = 1; digit <= boardSide; ++digit)
    EXPECT_NEAR(digits[digit], 1800, 170);
  EXPECT_NEAR(inOneRow, 4050, 200);
}

} // namespace
} // namespace loop::data
