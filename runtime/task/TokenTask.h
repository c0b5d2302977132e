// Tasks that map a sequence of tokens to another of the same length: Sudoku, mazes and built sets.
#pragma once

#include "runtime/task/Notation.h"
#include "runtime/task/Task.h"

namespace loop::runtime {

/// What a program must take to fit some data.
struct TokenFormat {
  std::string name; ///< Of the data, for messages.
  int64_t cells = 0, vocabulary = 0, puzzleIds = 1;
};

/// For each row of the logits, the token with the largest, or -1 if one is not finite.
Tokens argmaxTokens(const Frame &frame, const Buffer &logits);

/// Whether the tokens equal every label that is not negative. Empty if there is no such label.
std::optional<bool> matchLabels(const Tokens &tokens, const Tokens &labels);

/// Does nothing if the routine does not read the input.
void writeTokens(Table &inputs, std::string_view name, int64_t row, const Tokens &tokens);

/// Binds the inputs `tokens` and `puzzle`, the target `labels` and the readout `logits`.
class TokenTask : public Task {
public:
  virtual Tokens inputTokens(int64_t index) const = 0;
  /// `ignoredLabel` where there is none.
  virtual Tokens labelTokens(int64_t index) const = 0;
  virtual int32_t puzzleId(int64_t /*index*/) const { return 0; }

  Tokens predictedTokens(const Frame &frame) const { return argmaxTokens(frame, logits_); }

  std::string_view kind() const final { return notation_->kind(); }
  void write(int64_t index, Table &inputs, int64_t row) const final;
  std::string answer(int64_t index, const Frame &frame) const final;
  std::optional<bool> isExact(int64_t index, const std::string &answer) const final;
  bool hasRules() const final { return notation_->hasRules(); }
  std::optional<std::string> violation(int64_t index, const std::string &answer) const final;
  std::string draw(int64_t index, const std::string &answer) const final;

protected:
  /// A constructor calls this once it knows its data. It refuses a program that does not fit.
  void bind(const Plan &plan, const TokenFormat &format, const Notation &notation);

private:
  Buffer logits_;
  const Notation *notation_ = nullptr;
};

} // namespace loop::runtime
