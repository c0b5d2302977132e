// ProsQA's questions: which of two vertices of a directed graph can be reached from a root?
#pragma once

#include "runtime/data/Random.h"

#include <optional>
#include <vector>

namespace loop::data {

struct Edge {
  int from, to;

  auto operator<=>(const Edge &) const = default;
};

struct GraphQuestion {
  std::vector<Edge> edges; ///< Distinct.
  int root = 0;
  int target = 0, decoy = 0; ///< The candidates: the answer, and the other.

  /// One more than the largest vertex.
  int vertices() const;
  bool operator==(const GraphQuestion &) const = default;
};

/// The vertices after the root on a shortest path to `goal`, if there is one.
std::optional<std::vector<int>> shortestPath(const GraphQuestion &question, int goal);

/// Gives the vertices distinct random numbers below `bound`, which is at least `vertices()`.
void relabel(GraphQuestion &question, int bound, Random &random);

/// The tokens after those of the vertices, in order.
enum class PromptMark : uint8_t { Start, Edge, Query, Root, Answer, Padding };
constexpr int promptMarks = 6;

constexpr int32_t markToken(PromptMark mark, int vertexTokens) {
  return vertexTokens + static_cast<int>(mark);
}

/// <s>, then `u v <e>` for each edge, then `<Q> c1 c2 <R> root <A>`. The edges and the candidates
/// come in a random order, which does not depend on which candidate is the answer.
std::vector<int32_t> makePrompt(const GraphQuestion &question, int vertexTokens, Random &random);

inline int64_t promptLength(const GraphQuestion &question) {
  return 3 * std::ssize(question.edges) + 7;
}

} // namespace loop::data
