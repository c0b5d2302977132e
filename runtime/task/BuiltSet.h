// Data sets as the builders of HRM and TRM write them. docs/data.md describes the format.
#pragma once

#include "runtime/task/TokenTask.h"

namespace loop::runtime {

/// One split, mapped into memory. Unless it holds Sudoku or mazes, an answer is a JSON list of
/// tokens.
class BuiltSet : public TokenTask {
public:
  /// The split's own, as an absolute path. `identifiers.json` lies in its parent.
  virtual const std::filesystem::path &folder() const = 0;
};

/// Null unless the path is a split's folder, or has such folders `train` or `test`.
std::unique_ptr<BuiltSet> openBuilt(const Plan &plan, const TaskRequest &request);

} // namespace loop::runtime
