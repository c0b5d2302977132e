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

  virtual std::string_view kind() const { return {}; }
  virtual std::string spell(const Tokens &tokens) const;
  virtual Tokens read(const std::string &answer) const;
  virtual bool hasRules() const { return false; }
  virtual std::optional<std::string> violation(const Tokens & /*question*/,
                                               const std::string & /*answer*/) const {
    return std::nullopt;
  }
  virtual std::string draw(const Tokens &question, const std::string &answer) const;
};

/// A square grid with rules, written as one character for each token.
class GridNotation : public Notation {
public:
  /// Token n is character n. The first also stands for any token that has no character.
  explicit GridNotation(std::string alphabet) : alphabet_(std::move(alphabet)) {}

  int64_t vocabulary() const { return std::ssize(alphabet_); }
  std::string spell(const Tokens &tokens) const final;
  Tokens read(const std::string &answer) const final;
  bool hasRules() const final { return true; }
  std::string draw(const Tokens &question, const std::string &answer) const final;

private:
  /// Lines of one width.
  virtual std::vector<std::string> drawGrid(const std::string &cells) const = 0;

  std::string alphabet_;
};

const Notation &plainNotation();
const GridNotation &sudokuNotation();
const GridNotation &mazeNotation();

} // namespace loop::runtime
