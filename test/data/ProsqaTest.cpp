#include "runtime/data/ProsqaGenerator.h"

#include <gmock/gmock.h>

#include <map>

namespace loop::data {
namespace {

using testing::ElementsAre;

TEST(Prosqa, FindsAShortestPathThroughCycles) {
  const GraphQuestion question{{{0, 1}, {0, 3}, {1, 2}, {2, 0}, {2, 4}, {3, 4}, {5, 4}}, 0, 4, 5};
  EXPECT_THAT(*shortestPath(question, 4), ElementsAre(3, 4));
  EXPECT_THAT(*shortestPath(question, 0), ElementsAre());
  EXPECT_EQ(shortestPath(question, 5), std::nullopt);
}

TEST(Prosqa, ThePromptIsTheSameWhicheverCandidateIsTheAnswer) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    Random one(seed), other(seed);
    const std::vector<int32_t> prompt = makePrompt({{{0, 1}}, 0, 1, 2}, 10, one);
    EXPECT_EQ(prompt, makePrompt({{{0, 1}}, 0, 2, 1}, 10, other));
    EXPECT_THAT(prompt,
                ElementsAre(10, 0, 1, 11, 12, testing::AnyOf(1, 2), 3 - prompt[5], 13, 0, 14));
  }
}

TEST(ProsqaGenerator, OnlyTheTargetIsReachedAndInTheHopsAskedFor) {
  for (auto [vertices, hops] : {std::pair{4, 1}, {5, 1}, {10, 4}, {24, 4}, {64, 31}})
    for (uint64_t index = 0; index < 20; ++index) {
      const GraphQuestion question = generateQuestion(1, index, vertices, hops);
      EXPECT_EQ(question.vertices(), vertices);
      EXPECT_LE(question.edges.size(), vertices * 8 / 5);
      EXPECT_EQ(shortestPath(question, question.target).value().size(), hops);
      EXPECT_EQ(shortestPath(question, question.decoy), std::nullopt);
    }
  EXPECT_THROW(generateQuestion(1, 0, 9, 4), std::invalid_argument);
}

TEST(ProsqaGenerator, NeitherNumberNorDegreeTellsTheAnswer) {
  constexpr int count = 2000;
  std::map<std::string, int> lead;
  for (int index = 0; index < count; ++index) {
    const GraphQuestion question = generateQuestion(2, index, 24, 4);
    auto compare = [&](const std::string &name, auto measure) {
      const auto target = measure(question.target), decoy = measure(question.decoy);
      lead[name] += (target > decoy) - (target < decoy);
    };
    compare("number", [](int vertex) { return vertex; });
    compare("in",
            [&](int vertex) { return std::ranges::count(question.edges, vertex, &Edge::to); });
    compare("out",
            [&](int vertex) { return std::ranges::count(question.edges, vertex, &Edge::from); });
  }
  for (const auto &[name, excess] : lead)
    EXPECT_LT(excess * excess, 9 * count) << name; // Three standard deviations.
}

} // namespace
} // namespace loop::data
