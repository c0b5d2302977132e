// Reads ARC tasks from JSON, in the layouts that docs/data-arc-prosqa.md lists.
#pragma once

#include "runtime/data/Arc.h"

#include <filesystem>

namespace loop::data {

/// The tasks in a file or under a folder, by name. There are none if `path` is not a JSON object,
/// nor a folder with JSON files. Throws std::runtime_error at the first fault.
std::vector<ArcTask> readArcTasks(const std::filesystem::path &path);

/// The names in the identifiers.json of a built set.
std::vector<std::string> readArcIdentifiers(const std::filesystem::path &path);

} // namespace loop::data
