// Recognises examples by their inputs, in whatever file or order they come again.
#pragma once

#include "runtime/task/Task.h"

namespace loop::runtime {

/// A hash of each of these examples, or of a few thousand spread among them, as text.
std::string markExamples(const Plan &plan, const Task &task, std::span<const int64_t> indices);

/// Whether any of the task's first `count` examples is among those that were marked.
bool holdsMarked(const Plan &plan, const Task &task, int64_t count, const std::string &marks);

} // namespace loop::runtime
