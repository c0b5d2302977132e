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

/// Binds the inputs `tokens` and `puzzle`, the target `labels` and the readout `logits`.
class TokenTask : public Task {
public:
  virtual Tokens inputTokens(int64_t index) const = 0;
  /// `ignoredLabel` where there is none.
  virtual Tokens labelTokens(int64_t index) const = 0;
  virtual int32_t puzzleId(int64_t /*index*/) const { return 0; }

  /// The token with the largest logit in each cell, or -1 where a logit is not finite.
  Tokens predictedTokens(const Frame &frame) const;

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
