#include "runtime/data/PuzzleFile.h"
#include "runtime/data/SudokuSolver.h"
#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"
#include "runtime/task/Kinds.h"

#include <algorithm>

namespace loop::runtime {
namespace {

using data::Board;
using data::boardCells;
using data::boardSide;

/// Token 0 is padding, 1 is a blank, and digit n is n + 1.
constexpr int64_t vocabulary = boardSide + 2;

/// Checks the program's inputs, and gives its logits.
const Buffer &bindProgram(const Plan &plan) {
  auto refuse = [&](const std::string &cause) {
    fail("solver '{}' does not fit Sudoku data: {}\n"
         "  Sudoku provides `tokens: token[81]`, `labels: token[81]` and `puzzle: token[]`,\n"
         "  and reads `logits`, of shape [81, {}] or wider",
         plan.solver, cause, vocabulary);
  };
  const std::map<std::string, Shape> provided = {
      {"tokens", {boardCells}}, {"labels", {boardCells}}, {"puzzle", {}}};
  for (const Input &input : plan.inputs) {
    if (!provided.contains(input.name))
      refuse(fmt::format("it needs the input '{}'", input.name));
    if (input.shape != provided.at(input.name) || input.type != ElementType::I32)
      refuse(fmt::format("its input '{}' is {}{}", input.name, toString(input.type), input.shape));
    if (input.name != "puzzle" && input.limit != 0 && input.limit < vocabulary)
      refuse(fmt::format("its input '{}' takes only {} different tokens", input.name, input.limit));
  }
  if (!findNamed(plan.inputs, "tokens"))
    refuse("it has no input 'tokens'");
  if (plan.solve.find(Role::Input, "labels"))
    refuse("it reads 'labels' while solving, so declare that as a target");
  const Buffer *logits = plan.solve.find(Role::Readout, "logits");
  if (!logits)
    refuse("it has no readout 'logits'");
  if (logits->type != ElementType::F32 || logits->shape.size() != 2 ||
      logits->shape[0] != boardCells || logits->shape[1] < vocabulary)
    refuse(fmt::format("its 'logits' are {}{}", toString(logits->type), logits->shape));
  return *logits;
}

Board toBoard(const std::string &answer) {
  Board board;
  std::ranges::transform(answer, board.begin(), [](char digit) { return digit - '0'; });
  return board;
}

std::string drawRow(const std::string &cells, int row) {
  auto box = [&](int index) {
    return fmt::join(cells.begin() + row * boardSide + index * 3,
                     cells.begin() + row * boardSide + index * 3 + 3, " ");
  };
  return fmt::format("{} | {} | {}", box(0), box(1), box(2));
}

class SudokuTask : public Task {
public:
  SudokuTask(const Plan &plan, const TaskRequest &request)
      : file_(request.path.string()), logits_(bindProgram(plan)),
        puzzles_(data::readPuzzles(request.path)) {
    if (request.limit && *request.limit < size())
      puzzles_.resize(*request.limit);
    if (request.purpose != Purpose::Solve)
      for (int64_t index = 0; index < size(); ++index)
        completeSolution(index);
  }

  int64_t size() const final { return std::ssize(puzzles_); }

  std::string fingerprint() const override {
    uint64_t hash = 0;
    for (const data::Puzzle &puzzle : puzzles_) {
      hash = hashBytes(data::toString(puzzle.givens), hash);
      hash = hashBytes(data::toString(puzzle.solution.value_or(Board{})), hash);
    }
    return fmt::format("{} puzzles with hash {:016x}", size(), hash);
  }

  std::string origin(int64_t index) const final {
    return fmt::format("{}:{}", file_, puzzles_[index].line);
  }

  void write(int64_t index, Table &inputs, int64_t row) const override {
    writeVariant(index, 0, std::nullopt, inputs, row);
  }

  void writeVariant(int64_t index, int64_t /*member*/, std::optional<uint64_t> augmentation,
                    Table &inputs, int64_t row) const override {
    auto writeBoard = [&](std::string_view name, const Board &board) {
      if (const Column *column = findNamed(inputs.columns, name))
        std::ranges::transform(augmentation ? data::augment(board, *augmentation) : board,
                               column->row<int32_t>(row), [](uint8_t cell) { return cell + 1; });
    };
    writeBoard("tokens", puzzles_[index].givens);
    writeBoard("labels", puzzles_[index].solution.value_or(Board{}));
  }

  std::string answer(int64_t /*index*/, const Frame &frame) const override {
    const int64_t classes = logits_.shape[1];
    std::string digits(boardCells, '0');
    for (int cell = 0; cell < boardCells; ++cell) {
      std::span<const float> scores = frame.floats(logits_).subspan(cell * classes, classes);
      int64_t digit = std::ranges::max_element(scores) - scores.begin() - 1;
      if (digit >= 1 && digit <= boardSide && allFinite(scores))
        digits[cell] = static_cast<char>('0' + digit);
    }
    return digits;
  }

  std::optional<bool> isExact(int64_t index, const std::string &answer) const override {
    return puzzles_[index].solution == toBoard(answer);
  }

  bool hasRules() const override { return true; }

  std::optional<std::string> violation(int64_t index, const std::string &answer) const override {
    return data::findViolation(puzzles_[index].givens, toBoard(answer));
  }

  std::string draw(int64_t index, const std::string &answer) const override {
    const std::string left = data::toString(puzzles_[index].givens),
                      right = data::toString(toBoard(answer));
    std::string text;
    for (int row = 0; row < boardSide; ++row) {
      if (row > 0 && row % 3 == 0)
        text += fmt::format("  {0}      {0}\n", "------+-------+------");
      text += fmt::format("  {}  {}  {}\n", drawRow(left, row), row == boardSide / 2 ? "->" : "  ",
                          drawRow(right, row));
    }
    return text;
  }

private:
  void completeSolution(int64_t index) {
    data::Puzzle &puzzle = puzzles_[index];
    if (puzzle.solution)
      return;
    data::Solutions solutions = data::findSolutions(puzzle.givens);
    if (solutions.count != 1)
      fail("{}: this puzzle has {}, so it cannot be trained on or scored", origin(index),
           solutions.count == 0 ? "no solution" : "several solutions");
    puzzle.solution = solutions.first;
  }

  std::string file_;
  Buffer logits_;
  std::vector<data::Puzzle> puzzles_;
};

} // namespace

std::unique_ptr<Task> openSudoku(const Plan &plan, const TaskRequest &request) {
  return std::make_unique<SudokuTask>(plan, request);
}

} // namespace loop::runtime
