// Opens data for a plan that is written by hand, and looks at what a program would be given.
#pragma once

#include "runtime/task/TokenTask.h"

#include <gmock/gmock.h>

#include <fstream>
#include <unistd.h>

namespace loop::runtime {

class TaskFixture : public testing::Test {
protected:
  using Row = std::map<std::string, Tokens>;

  ~TaskFixture() override { std::filesystem::remove_all(folder); }

  void declare(const std::string &name, const Shape &shape, int64_t limit = 0) {
    const Array array{name, shape, ElementType::I32};
    plan.inputs.push_back({array, false, limit});
    inputs.push_back({array, Role::Input});
  }

  void declareLogits(const Shape &shape) {
    plan.solve.buffers = {{{"logits", shape}, Role::Readout, Scope::Slot}};
  }

  std::filesystem::path save(const std::string &name, const std::string &bytes) const {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  std::unique_ptr<Task> open(const std::filesystem::path &path, Purpose purpose) const {
    return openTask(plan, {path, purpose, std::nullopt});
  }

  std::string refusal(const std::filesystem::path &path, Purpose purpose = Purpose::Score) const {
    try {
      open(path, purpose);
    } catch (const std::exception &error) {
      return error.what();
    }
    return "nothing was refused";
  }

  Row example(const Task &task, int64_t index) const {
    Table table(inputs, 1);
    task.write(index, table, 0);
    return firstRow(table);
  }

  Row variant(const Task &task, int64_t group, int64_t member, std::optional<uint64_t> key) const {
    Table table(inputs, 1);
    task.writeVariant(group, member, key, table, 0);
    return firstRow(table);
  }

  /// The answer of a program that predicts these tokens, and padding for an ignored label.
  std::string answer(const Task &task, int64_t index, const Tokens &tokens) const {
    const Buffer &logits = plan.solve.buffers.front();
    const Arena arena(logits.bytes());
    for (size_t cell = 0; cell < tokens.size(); ++cell)
      arena.floats()[cell * logits.shape.back() + std::max(tokens[cell], 0)] = 1;
    Frame frame;
    frame.bind(Scope::Slot, arena);
    return task.answer(index, frame);
  }

  const std::filesystem::path folder = testing::TempDir() + "loop-task-" + std::to_string(getpid());
  Plan plan;
  std::vector<Buffer> inputs;

private:
  static Row firstRow(const Table &table) {
    Row row;
    for (const Column &column : table.columns)
      row[column.name].assign(column.row<int32_t>(0), column.row<int32_t>(1));
    return row;
  }
};

} // namespace loop::runtime
