// How the tokens of one kind of puzzle are written down, judged and drawn.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace loop::runtime {

using Tokens = std::vector<int32_t>;

/// A label that is neither trained on nor scored.
constexpr int32_t ignoredLabel = -100;

/// By itself it stands for tokens of no known meaning: a JSON list of numbers, with no rules.
class Notation {
public:
  virtual ~Notation() = default;

  virtual std::string spell(const Tokens &tokens) const;
  virtual Tokens read(const std::string &answer) const;
  virtual bool hasRules() const { return false; }
  virtual std::optional<std::string> violation(const Tokens & /*question*/,
                                               const std::string & /*answer*/) const {
    return std::nullopt;
  }
  virtual std::string draw(const Tokens &question, const std::string &answer) const;
};

/// Both are shared by text files and built sets.
const Notation &sudokuNotation();
const Notation &mazeNotation();
const Notation &plainNotation();

} // namespace loop::runtime
