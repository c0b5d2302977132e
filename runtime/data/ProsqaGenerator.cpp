// The graph has two roots, each of which reaches its own candidate and not the other's. Nothing in
// how it is made favours either pair, and a coin then picks the root to ask about.
#include "runtime/data/ProsqaGenerator.h"

#include <algorithm>
#include <fmt/format.h>
#include <span>
#include <stdexcept>

namespace loop::data {
namespace {

/// Edges go from lower to higher numbers. The roots are the first two vertices and have no edge in.
/// The candidates are the last two and have none out.
class TwoRootGraph {
public:
  TwoRootGraph(int vertices, int hops, Random &random) : vertices(vertices), hops(hops) {
    std::vector<int> inner(vertices - 4);
    std::iota(inner.begin(), inner.end(), 2);
    random.shuffle(inner);
    for (int root : {0, 1}) {
      const auto between = std::span(inner).subspan(root * (hops - 1), hops - 1);
      std::ranges::sort(between);
      int last = root;
      for (int vertex : between)
        edges.push_back({std::exchange(last, vertex), vertex});
      edges.push_back({last, candidateOf(root)});
    }
  }

  int edgeCount() const { return static_cast<int>(edges.size()); }

  bool isIsolated(int vertex) const {
    return std::ranges::none_of(
        edges, [&](const Edge &edge) { return edge.from == vertex || edge.to == vertex; });
  }

  /// Adds the edge between two vertices, unless it would change an answer or shorten its path.
  void tryToJoin(int one, int other) {
    const Edge edge = {std::min(one, other), std::max(one, other)};
    if (one == other || edge.to < 2 || edge.from >= vertices - 2 || std::ranges::count(edges, edge))
      return;
    edges.push_back(edge);
    if (!isSound(ask(0)) || !isSound(ask(1)))
      edges.pop_back();
  }

  GraphQuestion ask(int root) const {
    return {edges, root, candidateOf(root), candidateOf(1 - root)};
  }

private:
  int candidateOf(int root) const { return vertices - 2 + root; }

  bool isSound(const GraphQuestion &question) const {
    return std::ssize(*shortestPath(question, question.target)) == hops &&
           !shortestPath(question, question.decoy);
  }

  int vertices, hops;
  std::vector<Edge> edges;
};

} // namespace

GraphQuestion generateQuestion(uint64_t seed, uint64_t index, int vertices, int hops) {
  if (hops < 1)
    throw std::invalid_argument("a question needs at least one hop");
  if (vertices < 2 * (hops + 1))
    throw std::invalid_argument(
        fmt::format("{} hops need at least {} vertices, not {}", hops, 2 * (hops + 1), vertices));
  Random random(seed, index);
  TwoRootGraph graph(vertices, hops, random);
  for (int vertex = 0; vertex < vertices; ++vertex)
    while (graph.isIsolated(vertex))
      graph.tryToJoin(vertex, random.below(vertices));

  // ProsQA has 1.6 edges for each vertex. Long paths may leave no room for so many.
  const int wanted = vertices * 8 / 5;
  for (int tries = 8 * wanted; tries > 0 && graph.edgeCount() < wanted; --tries) {
    const int one = random.below(vertices), other = random.below(vertices);
    graph.tryToJoin(one, other);
  }

  GraphQuestion question = graph.ask(random.below(2));
  relabel(question, vertices, random);
  std::ranges::sort(question.edges);
  return question;
}

} // namespace loop::data
