// ProsQA from its files to a program's inputs, and from its logits to a verdict.
#include "test/data/TaskFixture.h"

#include <fmt/format.h>

#include <set>

namespace loop::runtime {
namespace {

using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int start = 8, edge = 9, query = 10, root = 11, reply = 12, padding = 13;

class ProsqaTaskTest : public TaskFixture {
protected:
  ProsqaTaskTest() {
    declare("tokens", {16}, 14);
    declare("valid", {16});
    declare("label", {});
    declare("hops", {});
    declare("path", {3});
    declare("slot", {});
    declareLogits({14});
  }

  std::filesystem::path ask(std::string_view edges, int target = 2, int decoy = 3) const {
    return save("questions.json",
                fmt::format(R"([{{"edges": {}, "root": 0, "target": {}, "neg_target": {}}}])",
                            edges, target, decoy));
  }

  const std::filesystem::path file = ask("[[0, 1], [1, 2], [0, 1]]");
};

TEST_F(ProsqaTaskTest, TrainingIsGivenTheAnswerAndItsPath) {
  Row row = variant(*open(file, Purpose::Train), 0, 0, std::nullopt);
  const Tokens &tokens = row["tokens"];
  const int first = tokens[1], candidate = tokens[8];
  EXPECT_THAT(tokens,
              ElementsAre(start, AnyOf(0, 1), first + 1, edge, 1 - first, 2 - first, edge, query,
                          AnyOf(2, 3), 5 - candidate, root, 0, reply, 2, padding, padding));
  EXPECT_THAT(row["valid"], ElementsAre(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0));
  EXPECT_THAT(row["slot"], ElementsAre(13));
  EXPECT_THAT(row["label"], ElementsAre(2));
  EXPECT_THAT(row["path"], ElementsAre(1, 2, 2));
  EXPECT_THAT(row["hops"], ElementsAre(2));
}

TEST_F(ProsqaTaskTest, NothingElseIsGivenTheAnswer) {
  const Row scored = example(*open(file, Purpose::Score), 0);
  EXPECT_EQ(scored.at("tokens")[13], padding);
  EXPECT_EQ(example(*open(ask("[[1, 2], [0, 1]]", 3, 2), Purpose::Solve), 0), scored);
}

TEST_F(ProsqaTaskTest, APromptWithNoSlotEndsAtItsLastMark) {
  plan.inputs.pop_back();
  Row row = variant(*open(file, Purpose::Train), 0, 0, 1);
  EXPECT_EQ(row["tokens"][13], padding);
  EXPECT_EQ(row["valid"][13], 0);
}

TEST_F(ProsqaTaskTest, AugmentationUsesEveryVertexAndOrder) {
  const auto task = open(file, Purpose::Train);
  std::set<int> labels;
  std::set<std::pair<bool, bool>> orders;
  for (uint64_t key = 0; key < 100; ++key) {
    Row row = variant(*task, 0, 0, key);
    const Tokens &tokens = row["tokens"], &path = row["path"];
    EXPECT_THAT((std::set<Tokens>{{tokens[1], tokens[2]}, {tokens[4], tokens[5]}}),
                testing::UnorderedElementsAre(Tokens{tokens[11], path[0]},
                                              Tokens{path[0], row["label"][0]}));
    EXPECT_THAT(path[2], AnyOf(tokens[8], tokens[9]));
    labels.insert(row["label"][0]);
    orders.emplace(tokens[1] == tokens[11], tokens[8] == path[2]);
  }
  EXPECT_THAT(labels, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
  EXPECT_EQ(orders.size(), 4);
}

TEST_F(ProsqaTaskTest, JudgesTheLargestLogit) {
  const auto task = open(file, Purpose::Score);
  EXPECT_EQ(task->isExact(0, answer(*task, 0, {2})), true);
  EXPECT_EQ(task->isExact(0, answer(*task, 0, {1})), false);
  EXPECT_EQ(task->violation(0, "1"), "the answer is neither candidate");
  EXPECT_EQ(task->violation(0, "3"), "no path leads from 0 to 3");
  EXPECT_EQ(task->draw(0, "2"), "  Does 0 reach 2 or 3?  ->  2, by 0 > 1 > 2\n");
}

TEST_F(ProsqaTaskTest, RefusesABadQuestion) {
  const std::pair<const char *, const char *> cases[] = {
      {"[[0, 1]]", "question 1 cannot be trained on or scored: its root does not reach"},
      {"[[0, 2], [2, 3]]", "also reaches its 'neg_target'"},
      {"[[0, 2], [1]]", "question 1: edge 2 must have 2 vertices"},
      {"[[0, 1e30]]", "edge 1 has 1e+30 in place of"},
      {"[[0, 2], [1, 8]]", "needs 9 vertices and so 15 logits, but the solver has 14"},
      {"[[0, 2], [1, 2], [4, 2]]", "needs 17 tokens, but the solver takes 16"}};
  for (const auto &[edges, message] : cases)
    EXPECT_THAT(refusal(ask(edges)), HasSubstr(message));
  EXPECT_THAT(refusal(ask("[]", 2, 2)), HasSubstr("has 2 as both"));
  EXPECT_THAT(refusal(save("empty.json", "[ ]")), HasSubstr("the list has no question"));
  EXPECT_THAT(refusal(save("sudoku.json", R"([{"puzzle": "1"}])")),
              HasSubstr("give Sudoku or mazes as CSV"));
}

TEST_F(ProsqaTaskTest, RefusesAProgramThatDoesNotFit) {
  findNamed(plan.inputs, "path")->shape = {1};
  EXPECT_THAT(refusal(file, Purpose::Train), HasSubstr("takes 2 hops, but the solver's 'path'"));
  plan.solve.buffers.push_back(*findNamed(inputs, "label"));
  EXPECT_THAT(refusal(file), HasSubstr("it reads 'label' while solving"));
  declare("puzzle", {});
  EXPECT_THAT(refusal(file), HasSubstr("it needs the input 'puzzle'"));
}

} // namespace
} // namespace loop::runtime
