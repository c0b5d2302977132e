#include "runtime/task/Overlap.h"

#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"

#include <sstream>
#include <unordered_set>

namespace loop::runtime {

constexpr size_t maxMarks = 4096;

/// Leaves out what only the loss reads. `room` is for one example.
static uint64_t hashExample(const Plan &plan, const Task &task, int64_t index, Examples &room) {
  task.write(index, room.inputs, 0);
  uint64_t hash = 0;
  for (const Column &column : room.inputs.columns)
    if (!findNamed(plan.inputs, column.name)->onlyScored)
      hash = hashBytes({column.row<char>(0), static_cast<size_t>(column.bytes())}, hash);
  return hash;
}

std::string markExamples(const Plan &plan, const Task &task, std::span<const int64_t> indices) {
  Examples room(plan.solve, 1);
  std::vector<uint64_t> hashes(std::min(indices.size(), maxMarks));
  for (size_t mark = 0; mark < hashes.size(); ++mark)
    hashes[mark] = hashExample(plan, task, indices[mark * indices.size() / hashes.size()], room);
  return fmt::format("{:x}", fmt::join(hashes, " "));
}

bool holdsMarked(const Plan &plan, const Task &task, int64_t count, const std::string &marks) {
  std::unordered_set<uint64_t> marked;
  std::istringstream words(marks);
  for (uint64_t hash = 0; words >> std::hex >> hash;)
    marked.insert(hash);
  Examples room(plan.solve, 1);
  for (int64_t index = 0; index < count; ++index)
    if (marked.contains(hashExample(plan, task, index, room)))
      return true;
  return false;
}

} // namespace loop::runtime
