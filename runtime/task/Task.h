// What the commands need from a kind of problem: examples to put in, and a judge of answers.
#pragma once

#include "runtime/exec/Table.h"

#include <filesystem>

namespace loop::runtime {

/// Named figures, in the order in which to show them.
using Scores = std::vector<std::pair<std::string, double>>;

/// Scores of a task's own, such as those of a vote among examples.
class Tally {
public:
  virtual ~Tally() = default;

  /// Examples come in any order, and some may never come. `confidence` is the sigmoid of the
  /// readout `q_logit`, or 0 if there is none.
  virtual void add(int64_t index, const std::string &answer, double confidence) = 0;
  virtual Scores scores() const = 0;
  /// What validation maximises in place of the share of exact answers, if anything.
  virtual std::optional<double> merit() const = 0;
};

/// Data, bound to the inputs and readouts of a program. Several threads may use one at once.
class Task {
public:
  virtual ~Task() = default;

  /// For pictures: "sudoku", "maze", "arc", "prosqa", or empty.
  virtual std::string_view kind() const { return {}; }
  virtual int64_t size() const = 0;
  /// Fewer than `size` where several examples vote on one answer.
  virtual int64_t questions() const { return size(); }
  /// The same for files that hold the same examples in the same order.
  virtual std::string fingerprint() const = 0;
  /// What the puzzle ids stand for, since weights that learned them fit only data that agrees. It
  /// is empty if all examples have one id.
  virtual std::string identifiers() const { return {}; }
  /// Where an example comes from, for messages.
  virtual std::string origin(int64_t index) const = 0;

  /// Writes an example into a row of the inputs, whose columns are those that a routine reads.
  virtual void write(int64_t index, Table &inputs, int64_t row) const = 0;

  /// An epoch of training visits each group once, and takes all the members of one of its variants.
  virtual int64_t groups() const { return size(); }
  virtual int64_t members(int64_t /*group*/) const { return 1; }
  /// `key` is random and picks the variant. With none, it is the original.
  virtual void writeVariant(int64_t group, int64_t /*member*/, std::optional<uint64_t> /*key*/,
                            Table &inputs, int64_t row) const {
    write(group, inputs, row);
  }

  /// The answer in the readouts of the `solve` routine, as one line of ASCII.
  virtual std::string answer(int64_t index, const Frame &frame) const = 0;
  /// Whether it is the known solution, if answers can be exact. The task was opened to be scored.
  virtual std::optional<bool> isExact(int64_t index, const std::string &answer) const = 0;
  virtual bool hasRules() const { return false; }
  /// Why the answer breaks the task's rules, if it does.
  virtual std::optional<std::string> violation(int64_t /*index*/,
                                               const std::string & /*answer*/) const {
    return std::nullopt;
  }
  /// The example beside the answer, for a person to read. It ends in a newline.
  virtual std::string draw(int64_t index, const std::string &answer) const = 0;
  /// Null if the task has no scores of its own. The task must outlive it.
  virtual std::unique_ptr<Tally> tally() const { return nullptr; }
};

/// Only the last needs no solutions. Where data has splits, the first takes the one for training.
enum class Purpose : uint8_t { Train, Score, Solve };

struct TaskRequest {
  std::filesystem::path path;
  Purpose purpose = Purpose::Solve;
  /// No example past this many is used, so a task need not check or solve those.
  std::optional<int64_t> limit;
  /// For ARC: so many tasks each withhold a pair from training. Those pairs are the ones to score.
  int64_t withheld = 0;
};

/// Reads data of any kind, and refuses a program that does not fit it.
std::unique_ptr<Task> openTask(const Plan &plan, const TaskRequest &request);

} // namespace loop::runtime
