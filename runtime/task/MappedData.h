// What built sets and named arrays share: folders of splits, and data too large to read whole.
#pragma once

#include "runtime/task/Task.h"

#include <functional>

namespace loop::runtime {

/// The path itself if it `holdsData`; or else its folder `train` or `test`, as the purpose needs.
/// Empty if none of the three holds any.
std::optional<std::filesystem::path>
findSplit(const TaskRequest &request,
          const std::function<bool(const std::filesystem::path &)> &holdsData);

/// The rows that are checked and hashed when data is opened: all, if they have about four million
/// values or fewer, and otherwise as many in even runs from the first row to the last.
std::vector<int64_t> sampleRows(int64_t rows, int64_t valuesPerRow);

/// Whether a value is a whole number in [lowest, limit).
inline bool isToken(double value, int64_t lowest, int64_t limit) {
  return value >= static_cast<double>(lowest) && value < static_cast<double>(limit) &&
         value == static_cast<double>(static_cast<int64_t>(value));
}

} // namespace loop::runtime
