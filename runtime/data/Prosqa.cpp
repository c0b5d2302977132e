#include "runtime/data/Prosqa.h"

#include <algorithm>

namespace loop::data {

int GraphQuestion::vertices() const {
  int largest = std::max({root, target, decoy});
  for (const Edge &edge : edges)
    largest = std::max({largest, edge.from, edge.to});
  return largest + 1;
}

std::optional<std::vector<int>> shortestPath(const GraphQuestion &question, int goal) {
  struct Visit {
    int hops = -1, parent = 0;
  };
  std::vector<Visit> visits(std::max(question.vertices(), goal + 1));
  visits[question.root].hops = 0;
  for (int hops = 0; visits[goal].hops < 0; ++hops) {
    bool spread = false;
    for (const auto &[from, to] : question.edges)
      if (visits[from].hops == hops && visits[to].hops < 0) {
        visits[to] = {hops + 1, from};
        spread = true;
      }
    if (!spread)
      return std::nullopt;
  }
  std::vector<int> path(visits[goal].hops);
  for (int vertex = goal; vertex != question.root; vertex = visits[vertex].parent)
    path[visits[vertex].hops - 1] = vertex;
  return path;
}

void relabel(GraphQuestion &question, int bound, Random &random) {
  std::vector<int> labels(bound);
  std::iota(labels.begin(), labels.end(), 0);
  random.shuffle(labels);
  for (Edge &edge : question.edges)
    edge = {labels[edge.from], labels[edge.to]};
  for (int *vertex : {&question.root, &question.target, &question.decoy})
    *vertex = labels[*vertex];
}

std::vector<int32_t> makePrompt(const GraphQuestion &question, int vertexTokens, Random &random) {
  auto token = [&](PromptMark mark) { return markToken(mark, vertexTokens); };
  std::vector<Edge> edges = question.edges;
  std::array candidates = {question.target, question.decoy};
  std::ranges::sort(candidates);
  random.shuffle(edges);
  random.shuffle(candidates);

  std::vector<int32_t> prompt = {token(PromptMark::Start)};
  for (const Edge &edge : edges)
    prompt.insert(prompt.end(), {edge.from, edge.to, token(PromptMark::Edge)});
  prompt.insert(prompt.end(), {token(PromptMark::Query), candidates[0], candidates[1],
                               token(PromptMark::Root), question.root, token(PromptMark::Answer)});
  return prompt;
}

} // namespace loop::data
