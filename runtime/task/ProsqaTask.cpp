#include "runtime/data/ProsqaFile.h"
#include "runtime/support/Error.h"
#include "runtime/task/Kinds.h"
#include "runtime/task/TokenTask.h"

#include <algorithm>

namespace loop::runtime {
namespace {

using data::GraphQuestion;
using data::PromptMark;

/// What a program has room for.
struct Layout {
  Buffer logits;
  int vertices = 0;
  int64_t length = 0;
  bool hasSlot = false;
  std::optional<int64_t> pathLength;
};

Layout bindProgram(const Plan &plan) {
  auto refuse = [&](const std::string &cause) {
    fail("solver '{}' does not fit ProsQA data: {}\n"
         "  ProsQA provides the inputs `tokens: token[n]`, `valid: token[n]` and `slot: token[]`,\n"
         "  and the targets `label: token[]`, `path: token[k]` and `hops: token[]`.\n"
         "  It reads `logits`, with one for each vertex and {} more",
         plan.solver, cause, data::promptMarks);
  };
  const Input *tokens = findNamed(plan.inputs, "tokens"), *path = findNamed(plan.inputs, "path");
  if (!tokens)
    refuse("it has no input 'tokens'");
  const Shape row = {tokens->elements()};
  const std::map<std::string, Shape> provided = {
      {"tokens", row}, {"valid", row}, {"slot", {}},
      {"label", {}},   {"hops", {}},   {"path", {path ? path->elements() : 0}}};
  for (const Input &input : plan.inputs) {
    if (!provided.contains(input.name))
      refuse(fmt::format("it needs the input '{}'", input.name));
    if (input.shape != provided.at(input.name) || input.type != ElementType::I32)
      refuse(fmt::format("its input '{}' is {}{}", input.name, toString(input.type), input.shape));
  }
  for (std::string_view target : {"label", "path", "hops"})
    if (plan.solve.find(Role::Input, target))
      refuse(fmt::format("it reads '{}' while solving, so declare that as a target", target));
  const Buffer *logits = plan.solve.find(Role::Readout, "logits");
  if (!logits)
    refuse("it has no readout 'logits'");
  if (logits->type != ElementType::F32 || logits->shape.size() != 1 ||
      logits->shape[0] <= data::promptMarks)
    refuse(fmt::format("its 'logits' are {}{}", toString(logits->type), logits->shape));
  if (tokens->limit != 0 && tokens->limit < logits->shape[0])
    refuse(fmt::format("it has {} logits, but takes only {} different tokens", logits->shape[0],
                       tokens->limit));
  return {*logits, static_cast<int>(logits->shape[0]) - data::promptMarks, row[0],
          findNamed(plan.inputs, "slot") != nullptr,
          path ? std::optional(path->elements()) : std::nullopt};
}

/// It leaves out the candidates, so it cannot tell which is the answer.
uint64_t hashGraph(const GraphQuestion &question) {
  uint64_t hash = mix(0, question.root);
  for (const data::Edge &edge : question.edges)
    hash = mix(mix(hash, edge.from), edge.to);
  return hash;
}

Tokens padded(Tokens tokens, int64_t length, int32_t padding) {
  tokens.resize(length, padding);
  return tokens;
}

class ProsqaTask final : public Task {
public:
  ProsqaTask(const Plan &plan, const TaskRequest &request, std::vector<GraphQuestion> questions)
      : file_(request.path.string()), purpose_(request.purpose), layout_(bindProgram(plan)),
        questions_(std::move(questions)) {
    questions_.resize(countUsed(request, size()));
    for (int64_t index = 0; index < size(); ++index) {
      checkFits(index);
      if (purpose_ != Purpose::Solve)
        checkSolution(index);
    }
  }

  std::string_view kind() const override { return "prosqa"; }
  int64_t size() const override { return std::ssize(questions_); }

  std::string fingerprint() const override {
    uint64_t hash = 0;
    for (const GraphQuestion &question : questions_)
      hash = mix(mix(mix(hash, hashGraph(question)), question.target), question.decoy);
    return fmt::format("{} questions with hash {:016x}", size(), hash);
  }

  std::string origin(int64_t index) const override {
    return fmt::format("{}: question {}", file_, index + 1);
  }

  void write(int64_t index, Table &inputs, int64_t row) const override {
    writeVariant(index, 0, std::nullopt, inputs, row);
  }

  void writeVariant(int64_t index, int64_t /*member*/, std::optional<uint64_t> key, Table &inputs,
                    int64_t row) const override {
    GraphQuestion question = questions_[index];
    data::Random random(key ? *key : hashGraph(question));
    if (key)
      data::relabel(question, layout_.vertices, random);

    const bool training = purpose_ == Purpose::Train;
    const int32_t padding = data::markToken(PromptMark::Padding, layout_.vertices);
    Tokens tokens = data::makePrompt(question, layout_.vertices, random);
    writeTokens(inputs, "slot", row, {static_cast<int32_t>(tokens.size())});
    if (layout_.hasSlot)
      tokens.push_back(training ? question.target : padding);
    writeTokens(inputs, "tokens", row, padded(tokens, layout_.length, padding));
    writeTokens(inputs, "valid", row, padded(Tokens(tokens.size(), 1), layout_.length, 0));
    if (!training)
      return;
    const Tokens path = *data::shortestPath(question, question.target);
    writeTokens(inputs, "label", row, {question.target});
    writeTokens(inputs, "hops", row, {static_cast<int32_t>(path.size())});
    if (layout_.pathLength)
      writeTokens(inputs, "path", row, padded(path, *layout_.pathLength, question.target));
  }

  std::string answer(int64_t /*index*/, const Frame &frame) const override {
    const int32_t token = argmaxTokens(frame, layout_.logits).front();
    return token < 0 ? "none" : std::to_string(token);
  }

  std::optional<bool> isExact(int64_t index, const std::string &answer) const override {
    return answer == std::to_string(questions_[index].target);
  }

  bool hasRules() const override { return true; }

  std::optional<std::string> violation(int64_t index, const std::string &answer) const override {
    const GraphQuestion &question = questions_[index];
    if (answer != std::to_string(question.target) && answer != std::to_string(question.decoy))
      return "the answer is neither candidate";
    if (!data::shortestPath(question, std::stoi(answer)))
      return fmt::format("no path leads from {} to {}", question.root, answer);
    return std::nullopt;
  }

  std::string draw(int64_t index, const std::string &answer) const override {
    const GraphQuestion &question = questions_[index];
    std::string text = fmt::format("  Does {} reach {} or {}?  ->  {}", question.root,
                                   std::min(question.target, question.decoy),
                                   std::max(question.target, question.decoy), answer);
    if (!violation(index, answer)) {
      text += fmt::format(", by {}", question.root);
      const std::vector<int> path = *data::shortestPath(question, std::stoi(answer));
      for (int vertex : path)
        text += fmt::format(" > {}", vertex);
    }
    return text + "\n";
  }

private:
  void checkFits(int64_t index) const {
    const GraphQuestion &question = questions_[index];
    if (question.vertices() > layout_.vertices)
      fail("{} needs {} vertices and so {} logits, but the solver has {}", origin(index),
           question.vertices(), question.vertices() + data::promptMarks, layout_.logits.shape[0]);
    const int64_t length = data::promptLength(question) + layout_.hasSlot;
    if (length > layout_.length)
      fail("{} has {} edges and so needs {} tokens, but the solver takes {}", origin(index),
           question.edges.size(), length, layout_.length);
  }

  void checkSolution(int64_t index) const {
    const GraphQuestion &question = questions_[index];
    const std::optional<std::vector<int>> path = data::shortestPath(question, question.target);
    if (!path || data::shortestPath(question, question.decoy))
      fail("{} cannot be trained on or scored: its root {}", origin(index),
           path ? "also reaches its 'neg_target'" : "does not reach its 'target'");
    if (purpose_ == Purpose::Train && layout_.pathLength && std::ssize(*path) > *layout_.pathLength)
      fail("{} takes {} hops, but the solver's 'path' holds {}", origin(index), path->size(),
           *layout_.pathLength);
  }

  std::string file_;
  Purpose purpose_;
  Layout layout_;
  std::vector<GraphQuestion> questions_;
};

} // namespace

std::unique_ptr<Task> openProsqa(const Plan &plan, const TaskRequest &request) {
  std::vector<GraphQuestion> questions = data::readQuestions(request.path);
  if (questions.empty())
    return nullptr;
  return std::make_unique<ProsqaTask>(plan, request, std::move(questions));
}

} // namespace loop::runtime
