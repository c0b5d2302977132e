// ARC from its files to a program's inputs, and from its logits to the scores.
#include "runtime/data/ArcAugmentation.h"
#include "runtime/data/ArcFile.h"
#include "runtime/task/BuiltSet.h"
#include "test/data/TaskFixture.h"

#include <fmt/format.h>

#include <set>

namespace loop::runtime {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

std::string pairOf(std::string_view input, std::string_view output) {
  return fmt::format(R"({{"input": {}, "output": {}}})", input, output);
}

std::string taskOf(std::string_view train, std::string_view test) {
  return fmt::format("{{\"train\": [{}],\n\"test\": [{}]}}\n", train, test);
}

const std::string demoA = pairOf("[[1, 2]]", "[[2], [1]]"),
                  testA = pairOf("[[3, 4]]", "[[4], [3]]"), demoB = pairOf("[[5, 0, 6]]", "[[5]]"),
                  testB = pairOf("[[7, 0, 8]]", "[[7]]"), taskA = taskOf(demoA, testA),
                  taskB = taskOf(demoB, testB);

class ArcTaskTest : public TaskFixture {
protected:
  ArcTaskTest() { declareProgram(5, 7); }

  void declareProgram(int64_t side, int64_t puzzles) {
    plan.inputs.clear();
    inputs.clear();
    declare("tokens", {side * side}, 12);
    declare("labels", {side * side});
    declare("puzzle", {}, puzzles);
    declareLogits({side * side, 12});
  }

  /// The input grids of an epoch with no augmentation.
  std::vector<std::string> trainedOn(const fs::path &path) const {
    const auto task = open(path, Purpose::Train);
    std::vector<std::string> grids;
    for (int64_t group = 0; group < task->groups(); ++group)
      for (int64_t member = 0; member < task->members(group); ++member)
        grids.push_back(toString(data::crop(variant(*task, group, member, {})["tokens"], 5)));
    return grids;
  }

  /// Pass@1 of a program that predicts the labels.
  double scoreLabels(const Task &task) const {
    const auto tally = task.tally();
    for (int64_t index = 0; index < task.size(); ++index) {
      const std::string grid = answer(task, index, example(task, index)["labels"]);
      EXPECT_EQ(task.isExact(index, grid), true) << task.origin(index);
      tally->add(index, grid, 0);
    }
    return tally->scores().front().second;
  }
};

TEST_F(ArcTaskTest, TrainsOnTheTestPairsOfTrainingSubsetsOnly) {
  save("flat/a.json", taskA);
  save("flat/b_test.json", taskB);
  EXPECT_THAT(trainedOn(folder / "flat"), ElementsAre("12", "506"));
  save("split/concept/more/a.json", taskA);
  save("split/Evaluation/b.json", taskB);
  EXPECT_THAT(trainedOn(folder / "split"), ElementsAre("12", "34", "506"));
  EXPECT_THAT(trainedOn(folder / "split/concept"), ElementsAre("12"));
  EXPECT_NE(open(folder / "flat", Purpose::Score)->identifiers(),
            open(folder / "split", Purpose::Train)->identifiers());
}

TEST_F(ArcTaskTest, LeavesOutACopyOfAHeldOutPair) {
  save("training/a.json", taskOf(demoA, testB));
  save("evaluation/b.json", taskB);
  testing::internal::CaptureStderr();
  EXPECT_THAT(trainedOn(folder), ElementsAre("12", "506"));
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("held-out test pair of task b"));
}

TEST_F(ArcTaskTest, EveryFormOfTheSameTasksAgrees) {
  save("clean/training/a.json", taskA);
  save("clean/evaluation/b.json", taskB);

  std::string utf16 = "\xFF\xFE";
  for (char character : taskB)
    utf16 += {character, '\0'};
  save("saved/training/a.JSON", "\xEF\xBB\xBF\r\n" + taskA + "\r\n");
  save("saved/evaluation/b.json.txt", utf16);
  for (const char *stray : {"README.md", ".DS_Store", "training/._a.json", ".git/x.json"})
    save(std::string("saved/") + stray, "stray");

  save("combined/x_training_challenges.json", R"({"a": )" + taskA + "}");
  const fs::path challenges = save("combined/x_evaluation_challenges.json",
                                   R"({"b": )" + taskOf(demoB, R"({"input": [[7, 0, 8]]})") + "}");
  const auto clean = open(folder / "clean", Purpose::Train);
  EXPECT_EQ(open(folder / "combined", Purpose::Solve)->identifiers(), clean->identifiers());
  EXPECT_THAT(refusal(folder / "combined"), HasSubstr("task b: test pair 1 has no output"));

  const fs::path solutions = save("combined/X_Evaluation_Solutions.JSON", R"({"b": [[[7]]]})");
  for (const char *form : {"saved", "combined"})
    EXPECT_EQ(open(folder / form, Purpose::Train)->fingerprint(), clean->fingerprint()) << form;
  for (const fs::path &file : {challenges, solutions})
    EXPECT_EQ(open(file, Purpose::Score)->fingerprint(),
              open(folder / "clean/evaluation/b.json", Purpose::Score)->fingerprint());
}

TEST_F(ArcTaskTest, ScoresEveryInputUnderOneAugmentationBeforeTheNext) {
  save("a.json", taskA);
  save("b.json", taskB);
  const auto task = open(folder, Purpose::Score);
  Tokens ids;
  for (int64_t index = 0; index < task->size(); ++index)
    ids.push_back(example(*task, index)["puzzle"][0]);
  EXPECT_THAT(ids, ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_EQ(scoreLabels(*task), 1);
  EXPECT_EQ(open(folder, Purpose::Solve)->size(), 2);
}

TEST_F(ArcTaskTest, AnIdMeansOneAugmentationInTrainingAndScoring) {
  declareProgram(5, 41);
  const std::string input = "[[1, 2, 0], [3, 0, 0]]";
  save("a.json", taskOf(pairOf(input, "[[1]]"), pairOf(input, "[[2]]")));
  const auto train = open(folder, Purpose::Train), score = open(folder, Purpose::Score);
  ASSERT_EQ(score->size(), 40);
  for (int64_t index = 0; index < 40; ++index)
    for (const char *name : {"tokens", "puzzle"})
      EXPECT_EQ(variant(*train, 0, 0, index)[name], example(*score, index)[name]);
}

TEST_F(ArcTaskTest, ShiftsAllPairsButOneWithTheirOutputs) {
  declareProgram(5, 201);
  save("a.json", taskOf(demoA + "," + pairOf("[[3, 4]]", "[[5], [6]]"), testB));
  const auto task = open(folder, Purpose::Train);
  auto corner = [](const Tokens &tokens) {
    return std::ranges::find_if(tokens, [](int token) { return token > 0; }) - tokens.begin();
  };
  std::set<int64_t> corners;
  for (uint64_t key = 0; key < 200; ++key) {
    Row first = variant(*task, 0, 0, key), second = variant(*task, 0, 1, key);
    EXPECT_EQ(first["puzzle"], second["puzzle"]);
    EXPECT_EQ(corner(first["tokens"]), corner(first["labels"]));
    EXPECT_EQ(std::min(corner(first["tokens"]), corner(second["tokens"])), 0);
    EXPECT_EQ(std::ranges::count(first["labels"], 0), 0) << "padding is ignored";
    corners.insert(corner(first["tokens"]));
  }
  EXPECT_EQ(corners.size(), 4 * 4);
}

TEST_F(ArcTaskTest, PassAtKIsAMeanOverTasks) {
  save("a.json", taskOf(demoA, testA + "," + pairOf("[[9]]", "[[9]]")));
  save("b.json", taskB);
  const auto task = open(folder, Purpose::Score);
  const auto tally = task->tally();
  EXPECT_EQ(tally->merit(), 0);
  // The three test pairs' answers come first, never, and second.
  const std::string answers[] = {"4/3", "0", "1", "4/3", "0", "7", "1", "0", "1"};
  for (int64_t index = 0; index < task->size(); ++index)
    tally->add(index, answers[index], 0.5);
  EXPECT_THAT(tally->scores(),
              ElementsAre(Pair("pass@1", 0.25), Pair("pass@2", 0.75), Pair("pass@5", 0.75),
                          Pair("pass@10", 0.75), Pair("pass@100", 0.75)));
  EXPECT_EQ(tally->merit(), 0.75);
}

TEST_F(ArcTaskTest, RefusesABadFileWithItsPlace) {
  const std::pair<std::string, const char *> cases[] = {
      {"{\n\"train\": [,", "a.json:2: this is not valid JSON"},
      {"{\"a\": 1,\r\r\"a\": 2}", "a.json:3: the key 'a' is there twice"},
      {"{\"a\":" + std::string(1'000'000, '['), "a.json:1: lists and objects are nested"},
      {"```json\n" + taskA, "a.json:1: this is not valid JSON"},
      {"{}", "has no 'train'"},
      {taskOf("", testA), "must have a train pair"},
      {taskOf(R"({"input": [[1]]})", testA), "train pair 1 has no 'output'"},
      {taskOf(demoA, pairOf("[[1], [1, 2]]", "[[1]]")),
       "test pair 1: the input: row 2 has 2 cells"},
      {taskOf(demoA, pairOf("[[1]]", "[[10]]")), "the output: row 1 has 10 in place of"},
      {taskOf(demoA, pairOf("[[1.5]]", "[[1]]")), "has 1.5 in place of"},
      {taskOf(demoA, pairOf("[]", "[[1]]")), "has 0 rows"},
      {taskOf(demoA, pairOf("[[1, 1, 1, 1, 1, 1]]", "[[1]]")), "1 by 6, but the solver's canvas"}};
  for (const auto &[text, message] : cases)
    EXPECT_THAT(refusal(save("a.json", text)), HasSubstr(message));
}

TEST_F(ArcTaskTest, RefusesFilesThatDisagree) {
  save("x_challenges.json", R"({"b": )" + taskB + "}");
  const std::pair<const char *, const char *> cases[] = {
      {R"({"a": [[[7]]]})", "x_solutions.json has no 'b'"},
      {R"({"a": [], "b": [[[7]]]})", "task a has solutions but no challenge"},
      {R"({"b": []})", "has 0 solutions for 1 test inputs"},
      {R"({"b": [[[8]]]})", "solution 1 differs"}};
  for (const auto &[text, message] : cases)
    EXPECT_THAT(refusal(save("x_solutions.json", text)), HasSubstr(message));
  fs::remove(folder / "x_solutions.json");
  save("evaluation/b.json", taskB);
  EXPECT_THAT(refusal(folder), HasSubstr("two tasks have the same name"));
}

TEST_F(ArcTaskTest, RefusesAProgramWithNoRoomForTheIds) {
  save("a.json", taskA);
  save("b.json", taskB);
  plan.inputs.back().limit = 2;
  EXPECT_THAT(refusal(folder), HasSubstr("its puzzle table ends at id 1"));
  plan.inputs.pop_back();
  EXPECT_THAT(refusal(folder), HasSubstr("it has no input 'puzzle'"));
}

/// Public files, which lie outside the repository.
class SharedArcTest : public ArcTaskTest {
protected:
  void SetUp() override {
    if (!fs::exists(shared))
      GTEST_SKIP() << shared << " is absent";
    declareProgram(30, 1601);
  }

  const fs::path shared = SHARED_DIR "/data", built = shared / "built/arc1-tiny";
};

TEST_F(SharedArcTest, TheLabelsOfEveryPublicSetScoreInFull) {
  const std::pair<const char *, int64_t> sets[] = {{"arc1/combined", 2 * 419},
                                                   {"built/arc1-tiny", 9}};
  for (const auto &[name, examples] : sets) {
    const auto task = open(shared / name, Purpose::Score);
    EXPECT_EQ(task->size(), examples);
    EXPECT_EQ(scoreLabels(*task), 1);
  }
  declareProgram(5, 1 + 149 * 3);
  EXPECT_EQ(open(shared / "mini-arc", Purpose::Train)->size(), 528);
  EXPECT_EQ(scoreLabels(*open(shared / "mini-arc", Purpose::Score)), 1);
}

TEST_F(SharedArcTest, EncodesAsTheAuthorsBuilderDoes) {
  const auto tasks = data::readArcTasks(shared / "arc1/tasks");
  const auto names = data::readArcIdentifiers(built / "identifiers.json");
  const auto set = openBuilt(plan, {built, Purpose::Train, std::nullopt});
  ASSERT_EQ(set->size(), 114);
  for (int64_t index = 0, member = 0; index < set->size(); ++index) {
    member = index > 0 && set->puzzleId(index) == set->puzzleId(index - 1) ? member + 1 : 0;
    const std::string &name = names[set->puzzleId(index)];
    const data::ArcTask &task = *std::ranges::find(tasks, name.substr(0, 8), &data::ArcTask::name);
    const auto augment =
        name == task.name ? data::ArcAugmentation{} : *data::parseAugmentation(name.substr(11));
    std::vector<data::ArcPair> pairs = task.demonstrations;
    if (!task.heldOut)
      pairs.insert(pairs.begin(), task.tests.begin(), task.tests.end());

    const Tokens tokens = set->inputTokens(index);
    const int corner = std::ranges::find_if(tokens, std::identity()) - tokens.begin();
    const data::ArcOffset offset{corner / 30, corner % 30};
    ASSERT_EQ(paint(augment(pairs.at(member).input), offset, 0, 30), tokens) << name;
    ASSERT_EQ(paint(augment(*pairs[member].output), offset, ignoredLabel, 30),
              set->labelTokens(index));
  }
}

} // namespace
} // namespace loop::runtime
