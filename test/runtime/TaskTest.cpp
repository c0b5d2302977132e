// The binding of Sudoku to a program, and the order in which training sees examples.
#include "runtime/data/SudokuGenerator.h"
#include "runtime/task/TrainingStream.h"
#include "test/runtime/Support.h"

#include <set>

namespace loop::runtime {
namespace {

using data::boardCells;

class TaskTest : public RuntimeTest {
protected:
  TaskTest() {
    const Array tokens{"tokens", {boardCells}, ElementType::I32};
    const Array labels{"labels", {boardCells}, ElementType::I32};
    plan.inputs = {{tokens, false, 11}, {labels, true, 0}};
    plan.solve.buffers = {{{"logits", {boardCells, 11}}, Role::Readout, Scope::Slot}};
    training.buffers = {{tokens, Role::Input}, {labels, Role::Input}};
    for (uint64_t index = 0; index < 5; ++index) {
      puzzles.push_back(data::generatePuzzle(1, index, 40));
      lines += data::toString(puzzles.back().givens) + "\n";
    }
  }

  std::unique_ptr<Task> open(bool needSolutions = true) const {
    return openTask(plan, {write("puzzles.txt", lines),
                           needSolutions ? Purpose::Score : Purpose::Solve, std::nullopt});
  }

  static data::Board board(const Examples &examples, const char *name, int64_t row) {
    data::Board cells;
    const int32_t *tokens = cell<int32_t>(examples.inputs, name, row);
    std::transform(tokens, tokens + boardCells, cells.begin(), [](int token) { return token - 1; });
    return cells;
  }

  Plan plan;
  Routine training;
  std::vector<data::Puzzle> puzzles;
  std::string lines;
};

TEST_F(TaskTest, RefusesAProgramThatDoesNotFit) {
  plan.solve.buffers[0].shape = {boardCells, 9};
  EXPECT_ERROR(open(), "its 'logits' are f32[81, 9]");
  plan.inputs[0].limit = 6;
  EXPECT_ERROR(open(), "only 6 different tokens");
  plan.inputs[0].name = "maze";
  EXPECT_ERROR(open(), "needs the input 'maze'");
}

TEST_F(TaskTest, ScoresOnlyPuzzlesWithOneSolution) {
  lines += "1" + std::string(boardCells - 1, '.') + "\n";
  EXPECT_ERROR(open(), "puzzles.txt:6: this puzzle has several solutions");
  EXPECT_EQ(open(false)->size(), 6);
}

TEST_F(TaskTest, JudgesTheLargestLogits) {
  const std::unique_ptr<Task> task = open();
  const Arena logits(plan.solve.buffers[0].bytes());
  Frame frame;
  frame.bind(Scope::Slot, logits);
  for (int cell = 0; cell < boardCells; ++cell)
    logits.floats()[cell * 11 + (*puzzles[0].solution)[cell] + 1] = 1;
  EXPECT_EQ(task->isExact(0, task->answer(0, frame)), true);
  EXPECT_FALSE(task->violation(0, task->answer(0, frame)));
  EXPECT_TRUE(task->violation(1, task->answer(0, frame)));

  logits.floats()[1] = 2;
  EXPECT_EQ(task->answer(0, frame)[0], '0');
  EXPECT_TRUE(task->violation(0, task->answer(0, frame)));
}

TEST_F(TaskTest, EachEpochHasEveryExampleInItsOwnOrder) {
  const std::unique_ptr<Task> task = open();
  TrainingStream stream(*task, 1, false);
  Examples epoch(training, 5);
  std::set<std::vector<data::Board>> orders;
  for (int64_t position : {0, 5, 10}) {
    stream.read(position, epoch);
    std::vector<data::Board> order;
    order.reserve(puzzles.size());
    for (int64_t row = 0; row < 5; ++row)
      order.push_back(board(epoch, "tokens", row));
    for (const data::Puzzle &puzzle : puzzles)
      EXPECT_THAT(order, testing::Contains(puzzle.givens));
    orders.insert(order);
  }
  EXPECT_EQ(orders.size(), 3);
}

TEST_F(TaskTest, AugmentationFollowsFromThePosition) {
  const std::unique_ptr<Task> task = open();
  Examples all(training, 12), one(training, 1);
  TrainingStream(*task, 1, true).read(0, all);
  std::set<data::Board> distinct;
  for (int64_t row = 0; row < all.size(); ++row) {
    TrainingStream(*task, 1, true).read(row, one);
    EXPECT_EQ(board(one, "tokens", 0), board(all, "tokens", row));
    EXPECT_TRUE(data::solves(board(all, "tokens", row), board(all, "labels", row)));
    distinct.insert(board(all, "tokens", row));
  }
  EXPECT_EQ(distinct.size(), 12);
}

} // namespace
} // namespace loop::runtime
