#include "runtime/task/TokenTask.h"

#include "runtime/support/Error.h"

#include <algorithm>

namespace loop::runtime {

/// Why the program does not fit, if it does not.
static std::optional<std::string> findMisfit(const Plan &plan, const TokenFormat &format) {
  const std::map<std::string, std::pair<Shape, int64_t>> provided = {
      {"tokens", {{format.cells}, format.vocabulary}},
      {"labels", {{format.cells}, format.vocabulary}},
      {"puzzle", {{}, format.puzzleIds}}};
  for (const Input &input : plan.inputs) {
    if (!provided.contains(input.name))
      return fmt::format("it needs the input '{}'", input.name);
    const auto &[shape, tokens] = provided.at(input.name);
    if (input.shape != shape || input.type != ElementType::I32)
      return fmt::format("its input '{}' is {}{}", input.name, toString(input.type), input.shape);
    if (input.limit != 0 && input.limit < tokens)
      return fmt::format("its input '{}' takes only {} different tokens, and the data has {}",
                         input.name, input.limit, tokens);
  }
  if (!findNamed(plan.inputs, "tokens"))
    return "it has no input 'tokens'";
  if (plan.solve.find(Role::Input, "labels"))
    return "it reads 'labels' while solving, so declare that as a target";
  const Buffer *logits = plan.solve.find(Role::Readout, "logits");
  if (!logits)
    return "it has no readout 'logits'";
  if (logits->type != ElementType::F32 || logits->shape.size() != 2 ||
      logits->shape[0] != format.cells || logits->shape[1] < format.vocabulary)
    return fmt::format("its 'logits' are {}{}", toString(logits->type), logits->shape);
  return std::nullopt;
}

Tokens argmaxTokens(const Frame &frame, const Buffer &logits) {
  const int64_t classes = logits.shape.back();
  Tokens tokens(logits.elements() / classes, -1);
  for (int64_t cell = 0; cell < std::ssize(tokens); ++cell) {
    const std::span<const float> scores = frame.floats(logits).subspan(cell * classes, classes);
    if (allFinite(scores))
      tokens[cell] = static_cast<int32_t>(std::ranges::max_element(scores) - scores.begin());
  }
  return tokens;
}

std::optional<bool> matchLabels(const Tokens &tokens, const Tokens &labels) {
  if (std::ranges::max(labels) < 0)
    return std::nullopt;
  return std::ranges::equal(
      tokens, labels, [](int32_t token, int32_t label) { return label < 0 || token == label; });
}

void writeTokens(Table &inputs, std::string_view name, int64_t row, const Tokens &tokens) {
  if (const Column *column = findNamed(inputs.columns, name))
    std::ranges::copy(tokens, column->row<int32_t>(row));
}

void TokenTask::bind(const Plan &plan, const TokenFormat &format, const Notation &notation) {
  if (const std::optional<std::string> cause = findMisfit(plan, format))
    fail("solver '{0}' does not fit {1}: {2}\n"
         "  the data provides `tokens: token[{3}]`, `labels: token[{3}]` and `puzzle: token[]`,\n"
         "  and reads `logits`, of shape [{3}, {4}] or wider",
         plan.solver, format.name, *cause, format.cells, format.vocabulary);
  logits_ = *plan.solve.find(Role::Readout, "logits");
  notation_ = &notation;
}

void TokenTask::write(int64_t index, Table &inputs, int64_t row) const {
  writeTokens(inputs, "tokens", row, inputTokens(index));
  writeTokens(inputs, "labels", row, labelTokens(index));
  writeTokens(inputs, "puzzle", row, {puzzleId(index)});
}

std::string TokenTask::answer(int64_t /*index*/, const Frame &frame) const {
  return notation_->spell(predictedTokens(frame));
}

std::optional<bool> TokenTask::isExact(int64_t index, const std::string &answer) const {
  return matchLabels(notation_->read(answer), labelTokens(index));
}

std::optional<std::string> TokenTask::violation(int64_t index, const std::string &answer) const {
  return notation_->violation(inputTokens(index), answer);
}

std::string TokenTask::draw(int64_t index, const std::string &answer) const {
  return notation_->draw(inputTokens(index), answer);
}

} // namespace loop::runtime
