#include "runtime/task/ArcVoting.h"

#include "runtime/data/ArcVotes.h"
#include "runtime/data/TextRows.h"
#include "runtime/support/Error.h"

#include <cmath>
#include <mutex>
#include <set>

namespace loop::runtime {
namespace {

std::string originOf(const data::ArcTask &task, const data::ArcPair &pair) {
  for (const data::ArcPair &test : task.tests)
    if (&test == &pair)
      return fmt::format("{}: test pair {}", task.origin, &pair - task.tests.data() + 1);
  return fmt::format("{}: train pair {}", task.origin, &pair - task.demonstrations.data() + 1);
}

class VoteTally final : public Tally {
public:
  explicit VoteTally(const ArcSet &set) : set_(set) {}

  void add(int64_t index, const std::string &answer, double confidence) override {
    const ArcExample &example = set_.examples[index];
    const std::scoped_lock lock(mutex_);
    votes_[example.task][example.pair].add(answer, confidence);
  }

  Scores scores() const override {
    Scores scores;
    for (int attempts : {1, 2, 5, 10, 100})
      scores.emplace_back(fmt::format("pass@{}", attempts), passAt(attempts));
    return scores;
  }

  /// ARC allows two attempts.
  std::optional<double> merit() const override { return passAt(2); }

private:
  /// Over the tasks and test pairs that have a vote.
  double passAt(int attempts) const {
    const std::scoped_lock lock(mutex_);
    double total = 0;
    for (const auto &[task, tests] : votes_) {
      double passed = 0;
      for (const auto &[pair, votes] : tests)
        passed += votes.rank(data::toString(*pair->output)).value_or(attempts) < attempts;
      total += passed / static_cast<double>(tests.size());
    }
    return votes_.empty() ? 0 : total / static_cast<double>(votes_.size());
  }

  const ArcSet &set_;
  mutable std::mutex mutex_;
  std::map<const data::ArcTask *, std::map<const data::ArcPair *, data::ArcVotes>> votes_;
};

class VotingTask final : public Task {
public:
  VotingTask(std::unique_ptr<TokenTask> tokens, std::shared_ptr<const ArcSet> set, bool scored)
      : tokens_(std::move(tokens)), set_(std::move(set)), scored_(scored) {
    if (scored)
      for (const ArcExample &example : set_->examples)
        requireOutput(*example.task, *example.pair);
  }

  std::string_view kind() const override { return "arc"; }
  int64_t size() const override { return tokens_->size(); }
  std::string fingerprint() const override { return tokens_->fingerprint(); }
  std::string identifiers() const override { return tokens_->identifiers(); }

  int64_t questions() const override {
    std::set<const data::ArcPair *> pairs;
    for (const ArcExample &example : set_->examples)
      pairs.insert(example.pair);
    return std::ssize(pairs);
  }

  std::string origin(int64_t index) const override {
    const ArcExample &example = set_->examples[index];
    const std::string pair = originOf(*example.task, *example.pair);
    return example.augmentation == data::ArcAugmentation{}
               ? pair
               : fmt::format("{} under {}", pair, data::toString(example.augmentation));
  }

  void write(int64_t index, Table &inputs, int64_t row) const override {
    tokens_->write(index, inputs, row);
  }

  std::string answer(int64_t index, const Frame &frame) const override {
    const data::ArcAugmentation undo = set_->examples[index].augmentation.inverse();
    return data::toString(undo(data::crop(tokens_->predictedTokens(frame), set_->side)));
  }

  std::optional<bool> isExact(int64_t index, const std::string &answer) const override {
    const std::optional<data::ArcGrid> &output = set_->examples[index].pair->output;
    return output ? std::optional(data::toString(*output) == answer) : std::nullopt;
  }

  std::string draw(int64_t index, const std::string &answer) const override {
    const std::string input = data::toString(set_->examples[index].pair->input);
    data::Fields left = data::splitWords(input, "/"), right = data::splitWords(answer, "/");
    if (right.empty())
      right = {"(no grid)"};
    const size_t rows = std::max(left.size(), right.size());
    left.resize(rows);
    std::string text;
    for (size_t row = 0; row < rows; ++row)
      text += row < right.size() ? fmt::format("  {:{}}  {:2}  {}\n", left[row], left[0].size(),
                                               row == 0 ? "->" : "", right[row])
                                 : fmt::format("  {}\n", left[row]);
    return text;
  }

  std::unique_ptr<Tally> tally() const override {
    return scored_ ? std::make_unique<VoteTally>(*set_) : nullptr;
  }

private:
  std::unique_ptr<TokenTask> tokens_;
  std::shared_ptr<const ArcSet> set_;
  bool scored_;
};

} // namespace

int canvasSide(int64_t cells) {
  const int64_t side = std::llround(std::sqrt(cells));
  return side * side == cells ? static_cast<int>(side) : 0;
}

void requireOutput(const data::ArcTask &task, const data::ArcPair &test) {
  if (!test.output)
    fail("{} has no output, so it cannot be trained on or scored; the outputs of "
         "NAME_challenges.json are read from NAME_solutions.json beside it",
         originOf(task, test));
}

std::unique_ptr<Task> withVoting(std::unique_ptr<TokenTask> tokens,
                                 std::shared_ptr<const ArcSet> set, Purpose purpose) {
  return std::make_unique<VotingTask>(std::move(tokens), std::move(set), purpose == Purpose::Score);
}

} // namespace loop::runtime
