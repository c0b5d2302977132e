// ARC tasks from JSON as tokens, augmented on demand.
#include "runtime/data/ArcFile.h"
#include "runtime/data/Random.h"
#include "runtime/support/Error.h"
#include "runtime/task/ArcVoting.h"
#include "runtime/task/Kinds.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace loop::runtime {
namespace {

using data::ArcGrid;
using data::ArcPair;

int sideOf(const Plan &plan) {
  const Input *tokens = findNamed(plan.inputs, "tokens");
  const int side = tokens ? canvasSide(tokens->elements()) : 0;
  if (side == 0)
    fail("solver '{}' does not fit ARC data: it needs an input 'tokens' that is a square canvas, "
         "such as token[900], or token[25] for Mini-ARC",
         plan.solver);
  return side;
}

/// How many ids the program's table has for each task. Id 0 is no task's.
int64_t idsPerTask(const Plan &plan, int64_t tasks) {
  const Input *puzzle = findNamed(plan.inputs, "puzzle");
  if (puzzle && puzzle->limit > tasks)
    return (puzzle->limit - 1) / tasks;
  fail("solver '{}' does not fit ARC data: {}\n"
       "  a solver tells tasks apart by `puzzle: token[]`, which must index a table of at least\n"
       "  {} rows here, and {} more for each augmentation",
       plan.solver,
       !puzzle              ? "it has no input 'puzzle'"
       : puzzle->limit == 0 ? "its input 'puzzle' indexes no table"
                            : fmt::format("its puzzle table ends at id {}", puzzle->limit - 1),
       tasks + 1, tasks);
}

void checkFits(const data::ArcTask &task, int side) {
  auto check = [&](const std::vector<ArcPair> &pairs, std::string_view kind) {
    for (const ArcPair &pair : pairs)
      for (const ArcGrid &grid : {pair.input, pair.output.value_or(ArcGrid{})})
        if (std::max(grid.rows, grid.columns) > side)
          fail("{0}: {1} pair {2} has a grid of {3} by {4}, but the solver's canvas is {5} by {5}",
               task.origin, kind, &pair - pairs.data() + 1, grid.rows, grid.columns, side);
  };
  check(task.demonstrations, "train");
  check(task.tests, "test");
}

std::string spell(const ArcPair &pair) {
  return data::toString(pair.input) + ">" + data::toString(pair.output.value_or(ArcGrid{}));
}

/// Its examples are the pairs to train on as they are, or else the held-out ones.
class ArcTokens final : public TokenTask {
public:
  ArcTokens(const Plan &plan, const TaskRequest &request, std::shared_ptr<ArcSet> set)
      : set_(std::move(set)) {
    const int side = set_->side = sideOf(plan);
    const int64_t idsEach = idsPerTask(plan, std::ssize(set_->tasks));
    int32_t nextId = 1;
    size_t mostVariants = 0;
    for (const data::ArcTask &task : set_->tasks) {
      checkFits(task, side);
      groups_.push_back({&task, data::distinctAugmentations(task, idsEach), nextId});
      nextId += static_cast<int32_t>(groups_.back().variants.size());
      mostVariants = std::max(mostVariants, groups_.back().variants.size());
    }
    bind(plan, {"ARC data", int64_t{side} * side, data::arcVocabulary, nextId}, plainNotation());
    holdOutTests();
    if (request.withheld > 0)
      withhold(request);
    if (request.purpose == Purpose::Train)
      listTrainingPairs();
    else
      listScoredPairs(request.purpose == Purpose::Score ? mostVariants : 1);
    set_->examples.resize(countUsed(request, size()));
  }

  int64_t size() const override { return std::ssize(set_->examples); }

  std::string fingerprint() const override {
    uint64_t hash = hashBytes(identifiers());
    for (const data::ArcTask &task : set_->tasks)
      for (const ArcPair &pair : task.tests)
        hash = hashBytes(spell(pair), hash);
    return fmt::format("{} ARC examples with hash {:016x}", size(), hash);
  }

  /// It covers the split too, so that no weights are scored on test pairs that they trained on.
  std::string identifiers() const override {
    uint64_t hash = 0;
    size_t ids = 0;
    for (const Group &group : groups_) {
      hash = mix(mix(hash, data::hashVisible(*group.task)), group.task->heldOut);
      ids += group.variants.size();
    }
    return fmt::format("{} ids of {} ARC tasks with hash {:016x}", ids, groups_.size(), hash);
  }

  std::string origin(int64_t index) const override { return set_->examples[index].task->origin; }

  Tokens inputTokens(int64_t index) const override {
    const ArcExample &example = set_->examples[index];
    return paint(example.augmentation(example.pair->input), {}, 0);
  }

  Tokens labelTokens(int64_t index) const override {
    const ArcExample &example = set_->examples[index];
    return paint(example.augmentation(example.pair->output.value_or(ArcGrid{})), {}, ignoredLabel);
  }

  int32_t puzzleId(int64_t index) const override { return set_->examples[index].puzzle; }

  int64_t groups() const override { return std::ssize(groups_); }
  int64_t members(int64_t group) const override { return std::ssize(groups_[group].pairs); }

  void writeVariant(int64_t index, int64_t member, std::optional<uint64_t> key, Table &inputs,
                    int64_t row) const override {
    const Group &group = groups_[index];
    const ArcExample example =
        group.example(*group.pairs[member], key.value_or(0) % group.variants.size());
    const ArcGrid input = example.augmentation(example.pair->input),
                  output = example.augmentation(*example.pair->output);
    // As in a built set, each id has fixed offsets, and leaves one of its pairs at the top left.
    data::ArcOffset offset;
    if (key && member != data::Random(example.puzzle).below(static_cast<int>(members(index)))) {
      data::Random random(example.puzzle, member + 1);
      offset = {random.below(set_->side - std::max(input.rows, output.rows) + 1),
                random.below(set_->side - std::max(input.columns, output.columns) + 1)};
    }
    writeTokens(inputs, "tokens", row, paint(input, offset, 0));
    writeTokens(inputs, "labels", row, paint(output, offset, ignoredLabel));
    writeTokens(inputs, "puzzle", row, {example.puzzle});
  }

private:
  struct Group {
    const data::ArcTask *task;
    std::vector<data::ArcAugmentation> variants;
    int32_t firstId;
    std::vector<const ArcPair *> pairs = {}; ///< To train on.
    std::vector<const ArcPair *> scored = {};

    ArcExample example(const ArcPair &pair, size_t variant) const {
      return {task, &pair, variants[variant], firstId + static_cast<int32_t>(variant)};
    }
  };

  Tokens paint(const ArcGrid &grid, data::ArcOffset offset, int32_t padding) const {
    return data::paint(grid, offset, padding, set_->side);
  }

  void holdOutTests() {
    for (Group &group : groups_)
      if (group.task->heldOut)
        for (const ArcPair &pair : group.task->tests) {
          heldOut_.emplace(spell(pair), group.task);
          group.scored.push_back(&pair);
        }
  }

  /// The last pair that a task would train on, if it has others and is no copy of a test pair.
  const ArcPair *sparePair(const data::ArcTask &task) const {
    const bool hasTests = !task.heldOut && !task.tests.empty();
    if (task.demonstrations.size() + hasTests < 2)
      return nullptr;
    const ArcPair &last = (hasTests ? task.tests : task.demonstrations).back();
    return heldOut_.contains(spell(last)) ? nullptr : &last;
  }

  /// Scores spare pairs in place of the tests. The tasks whose tests are held out give theirs last.
  void withhold(const TaskRequest &request) {
    std::multimap<std::pair<bool, uint64_t>, Group *> givers;
    for (Group &group : groups_) {
      group.scored.clear();
      if (sparePair(*group.task))
        givers.emplace(std::pair(group.task->heldOut, data::hashVisible(*group.task)), &group);
    }
    if (std::ssize(givers) < request.withheld)
      fail("{}: only {} tasks have a pair to spare, and not {}", request.path.string(),
           givers.size(), request.withheld);
    for (Group *group : givers | std::views::values | std::views::take(request.withheld)) {
      group->scored = {sparePair(*group->task)};
      withheld_.insert(spell(*group->scored[0]));
    }
  }

  /// A copy of a held-out pair is left out. ARC-1's own training set has one.
  void listTrainingPairs() {
    for (Group &group : groups_) {
      auto add = [&](const ArcPair &pair) {
        if (withheld_.contains(spell(pair)))
          return;
        if (const auto copied = heldOut_.find(spell(pair)); copied != heldOut_.end()) {
          fmt::print(stderr, "note: {}: left out a pair that is a held-out test pair of task {}\n",
                     group.task->origin, copied->second->name);
          return;
        }
        group.pairs.push_back(&pair);
        set_->examples.push_back(group.example(pair, 0));
      };
      std::ranges::for_each(group.task->demonstrations, add);
      if (!group.task->heldOut)
        for (const ArcPair &pair : group.task->tests) {
          requireOutput(*group.task, pair);
          add(pair);
        }
    }
    if (size() == 0)
      fail("{}: no pair is left to train on", set_->tasks.front().origin);
  }

  /// Every test input comes under one augmentation before any comes under the next.
  void listScoredPairs(size_t variants) {
    for (size_t variant = 0; variant < variants; ++variant)
      for (const Group &group : groups_)
        if (variant < group.variants.size())
          for (const ArcPair *pair : group.scored)
            set_->examples.push_back(group.example(*pair, variant));
  }

  std::shared_ptr<ArcSet> set_;
  std::vector<Group> groups_;
  // Pairs, as they are spelt.
  std::map<std::string, const data::ArcTask *> heldOut_;
  std::set<std::string> withheld_;
};

} // namespace

std::unique_ptr<Task> openArc(const Plan &plan, const TaskRequest &request) {
  auto set = std::make_shared<ArcSet>();
  set->tasks = data::readArcTasks(request.path);
  if (set->tasks.empty())
    return nullptr;
  auto tokens = std::make_unique<ArcTokens>(plan, request, set);
  if (request.purpose == Purpose::Train)
    return tokens;
  return withVoting(std::move(tokens), set, request.purpose);
}

} // namespace loop::runtime
