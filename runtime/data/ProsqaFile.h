// ProsQA's JSON: a list of objects with `edges`, `root`, `target` and `neg_target`.
#pragma once

#include "runtime/data/Prosqa.h"

#include <filesystem>
#include <span>

namespace loop::data {

/// Each has its edges sorted. There are none if `path` is not a JSON list. Throws
/// std::runtime_error at the first fault.
std::vector<GraphQuestion> readQuestions(const std::filesystem::path &path);

/// One question a line.
void writeQuestions(std::ostream &out, std::span<const GraphQuestion> questions);

} // namespace loop::data
