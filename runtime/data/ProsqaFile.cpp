#include "runtime/data/ProsqaFile.h"

#include "runtime/data/JsonFile.h"
#include "runtime/support/Error.h"

namespace loop::data {

using runtime::fail;

static GraphQuestion parseQuestion(const Json &value, const std::string &what) {
  constexpr int maxVertices = 65536;
  auto vertex = [&](const std::string &key) {
    return asIndex(memberOf(value, key, what), maxVertices, fmt::format("{}: '{}'", what, key));
  };
  GraphQuestion question;
  std::vector<Edge> &edges = question.edges;
  const std::string whatList = what + ": 'edges'";
  for (const Json &edge : asList(memberOf(value, "edges", what), whatList)) {
    const std::string whatEdge = fmt::format("{}: edge {}", what, edges.size() + 1);
    if (asList(edge, whatEdge).size() != 2)
      fail("{} must have 2 vertices, but has {}", whatEdge, edge.size());
    edges.push_back(
        {asIndex(edge[0], maxVertices, whatEdge), asIndex(edge[1], maxVertices, whatEdge)});
  }
  std::ranges::sort(edges);
  edges.erase(std::ranges::unique(edges).begin(), edges.end());
  question.root = vertex("root");
  question.target = vertex("target");
  question.decoy = vertex("neg_target");
  if (question.target == question.decoy)
    fail("{} has {} as both its 'target' and its 'neg_target'", what, question.target);
  return question;
}

std::vector<GraphQuestion> readQuestions(const std::filesystem::path &path) {
  // A Sudoku file may start with a title such as "[Puzzle]".
  const std::string opening = openingOf(path);
  if (!opening.starts_with("[{") && !opening.starts_with("[[") && !opening.starts_with("[]"))
    return {};
  std::vector<GraphQuestion> questions;
  const Json list = readJson(path);
  if (!list.empty() && !list[0].contains("edges") && !list[0].contains("root"))
    fail("{}: a JSON list must hold ProsQA questions, and its first entry has no 'edges'; give "
         "Sudoku or mazes as CSV or plain text",
         path.string());
  for (const Json &value : list)
    questions.push_back(parseQuestion(
        value, fmt::format("{}: ProsQA question {}", path.string(), questions.size() + 1)));
  if (questions.empty())
    fail("{}: the list has no question", path.string());
  return questions;
}

void writeQuestions(std::ostream &out, std::span<const GraphQuestion> questions) {
  out << '[';
  for (const GraphQuestion &question : questions) {
    Json object = {{"edges", Json::array()},
                   {"root", question.root},
                   {"target", question.target},
                   {"neg_target", question.decoy}};
    for (const Edge &edge : question.edges)
      object["edges"].push_back({edge.from, edge.to});
    out << (&question == questions.data() ? "\n" : ",\n") << object;
  }
  out << "\n]\n";
}

} // namespace loop::data
