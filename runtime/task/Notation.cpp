#include "runtime/task/Notation.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace loop::runtime {

std::string Notation::spell(const Tokens &tokens) const {
  return fmt::format("[{}]", fmt::join(tokens, ","));
}

Tokens Notation::read(const std::string &answer) const { return nlohmann::json::parse(answer); }

std::string Notation::draw(const Tokens &question, const std::string &answer) const {
  return fmt::format("  {}\n  -> {}\n", spell(question), answer);
}

const Notation &plainNotation() {
  static const Notation notation;
  return notation;
}

std::string GridNotation::spell(const Tokens &tokens) const {
  std::string cells;
  for (int32_t token : tokens)
    cells += alphabet_[token >= 0 && token < vocabulary() ? token : 0];
  return cells;
}

Tokens GridNotation::read(const std::string &answer) const {
  Tokens tokens;
  for (char cell : answer)
    tokens.push_back(static_cast<int32_t>(alphabet_.find(cell)));
  return tokens;
}

std::string GridNotation::draw(const Tokens &question, const std::string &answer) const {
  const std::vector<std::string> left = drawGrid(spell(question)), right = drawGrid(answer);
  std::string text;
  for (size_t line = 0; line < left.size(); ++line)
    text += fmt::format("  {}  {}  {}\n", left[line], line == left.size() / 2 ? "->" : "  ",
                        right[line]);
  return text;
}

} // namespace loop::runtime
