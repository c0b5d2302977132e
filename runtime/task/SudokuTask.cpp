#include "runtime/data/PuzzleFile.h"
#include "runtime/data/SudokuSolver.h"
#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"
#include "runtime/task/Kinds.h"
#include "runtime/task/TokenTask.h"

#include <algorithm>

namespace loop::runtime {
namespace {

using data::Board;
using data::boardCells;
using data::boardSide;

Tokens toTokens(const Board &board) {
  Tokens tokens(boardCells);
  std::ranges::transform(board, tokens.begin(), [](uint8_t cell) { return cell + 1; });
  return tokens;
}

Board toBoard(const std::string &digits) {
  Board board;
  std::ranges::transform(digits, board.begin(), [](char digit) { return digit - '0'; });
  return board;
}

class SudokuNotation final : public GridNotation {
public:
  /// Token 0 is padding, 1 is a blank, and digit n is n + 1.
  SudokuNotation() : GridNotation("00123456789") {}

  std::string_view kind() const override { return "sudoku"; }
  std::optional<std::string> violation(const Tokens &question,
                                       const std::string &answer) const override {
    return data::findViolation(toBoard(spell(question)), toBoard(answer));
  }

private:
  std::vector<std::string> drawGrid(const std::string &digits) const override {
    const std::string cells = data::toString(toBoard(digits));
    auto three = [&](int first) { return fmt::join(&cells[first], &cells[first] + 3, " "); };
    std::vector<std::string> lines;
    for (int first = 0; first < boardCells; first += boardSide) {
      if (first > 0 && first % (3 * boardSide) == 0)
        lines.emplace_back("------+-------+------");
      lines.push_back(
          fmt::format("{} | {} | {}", three(first), three(first + 3), three(first + 6)));
    }
    return lines;
  }
};

class SudokuTask final : public TokenTask {
public:
  SudokuTask(const Plan &plan, const TaskRequest &request)
      : file_(request.path.string()), puzzles_(data::readPuzzles(request.path)) {
    bind(plan, {"Sudoku data", boardCells, sudokuNotation().vocabulary()}, sudokuNotation());
    puzzles_.erase(puzzles_.begin() + countUsed(request, size()), puzzles_.end());
    if (request.purpose != Purpose::Solve)
      for (int64_t index = 0; index < size(); ++index)
        completeSolution(index);
  }

  int64_t size() const override { return std::ssize(puzzles_); }

  std::string fingerprint() const override {
    uint64_t hash = 0;
    for (const data::PackedPuzzle &packed : puzzles_) {
      const data::Puzzle puzzle = packed.unpack();
      hash = hashBytes(data::toString(puzzle.givens), hash);
      hash = hashBytes(data::toString(puzzle.solution.value_or(Board{})), hash);
    }
    return fmt::format("{} puzzles with hash {:016x}", size(), hash);
  }

  std::string origin(int64_t index) const override {
    return fmt::format("{}:{}", file_, puzzles_[index].unpack().line);
  }

  Tokens inputTokens(int64_t index) const override {
    return toTokens(puzzles_[index].unpack().givens);
  }

  Tokens labelTokens(int64_t index) const override {
    const std::optional<Board> solution = puzzles_[index].unpack().solution;
    return solution ? toTokens(*solution) : Tokens(boardCells, ignoredLabel);
  }

  void writeVariant(int64_t index, int64_t /*member*/, std::optional<uint64_t> symmetry,
                    Table &inputs, int64_t row) const override {
    if (!symmetry)
      return write(index, inputs, row);
    const data::Puzzle puzzle = puzzles_[index].unpack();
    writeTokens(inputs, "tokens", row, toTokens(data::augment(puzzle.givens, *symmetry)));
    writeTokens(inputs, "labels", row, toTokens(data::augment(puzzle.solution.value(), *symmetry)));
  }

private:
  void completeSolution(int64_t index) {
    data::Puzzle puzzle = puzzles_[index].unpack();
    if (puzzle.solution)
      return;
    data::Solutions solutions = data::findSolutions(puzzle.givens);
    if (solutions.count != 1)
      fail("{}: this puzzle has {}, so it cannot be trained on or scored", origin(index),
           solutions.count == 0 ? "no solution" : "several solutions");
    puzzle.solution = solutions.first;
    puzzles_[index] = data::PackedPuzzle(puzzle);
  }

  std::string file_;
  data::PuzzleList puzzles_;
};

} // namespace

const GridNotation &sudokuNotation() {
  static const SudokuNotation notation;
  return notation;
}

std::unique_ptr<Task> openSudoku(const Plan &plan, const TaskRequest &request) {
  return std::make_unique<SudokuTask>(plan, request);
}

} // namespace loop::runtime
