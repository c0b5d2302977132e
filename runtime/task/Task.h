// What the commands need from a kind of problem: examples to put in, and a judge of answers.
#pragma once

#include "runtime/exec/Table.h"

#include <filesystem>

namespace loop::runtime {

/// A data file, bound to the inputs and readouts of a program.
class Task {
public:
  virtual ~Task() = default;

  virtual int64_t size() const = 0;
  /// The same for files that hold the same examples in the same order.
  virtual std::string fingerprint() const = 0;
  /// Where an example comes from, for messages.
  virtual std::string origin(int64_t index) const = 0;

  /// Writes an example into a row of the inputs, under the symmetry that `augmentation` picks.
  virtual void write(int64_t index, std::optional<uint64_t> augmentation, Table &inputs,
                     int64_t row) const = 0;

  /// The answer in the readouts of the `solve` routine, on one line.
  virtual std::string answer(const Frame &frame) const = 0;
  /// Whether it is the known solution. The task was opened with `needSolutions`.
  virtual bool isExact(int64_t index, const std::string &answer) const = 0;
  /// Why the answer breaks the task's rules, if it does.
  virtual std::optional<std::string> violation(int64_t index, const std::string &answer) const = 0;
  /// The example beside the answer, for a person to read.
  virtual std::string draw(int64_t index, const std::string &answer) const = 0;
};

struct TaskRequest {
  std::filesystem::path file;
  bool needSolutions = false;
  std::optional<int64_t> limit; ///< Keeps this many examples from the start.
};

/// Reads puzzles, and refuses a program that does not take and give Sudoku boards.
std::unique_ptr<Task> openSudoku(const Plan &plan, const TaskRequest &request);

} // namespace loop::runtime
