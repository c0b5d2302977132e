#include "runtime/data/ArcFile.h"

#include "runtime/data/JsonFile.h"
#include "runtime/data/TextRows.h"
#include "runtime/support/Error.h"

namespace loop::data {
namespace {

namespace fs = std::filesystem;
using runtime::fail;

constexpr int maxFolderDepth = 8, maxFiles = 1'000'000;

ArcGrid parseGrid(const Json &value, const std::string &what) {
  auto checkSide = [](const Json::array_t &items, const std::string &what, std::string_view unit) {
    if (items.empty() || items.size() > arcMaxSide)
      fail("{} has {} {}, but must have from 1 to {}", what, items.size(), unit, arcMaxSide);
    return static_cast<int>(items.size());
  };
  ArcGrid grid;
  grid.rows = checkSide(asList(value, what), what, "rows");
  for (int row = 0; row < grid.rows; ++row) {
    const std::string whatRow = fmt::format("{}: row {}", what, row + 1);
    const int columns = checkSide(asList(value[row], whatRow), whatRow, "cells");
    if (row > 0 && columns != grid.columns)
      fail("{} has {} cells, but row 1 has {}", whatRow, columns, grid.columns);
    grid.columns = columns;
    for (const Json &cell : value[row])
      grid.cells.push_back(asIndex(cell, arcColours, whatRow));
  }
  return grid;
}

std::vector<ArcPair> parsePairs(const Json &task, const std::string &key,
                                const std::string &origin) {
  std::vector<ArcPair> pairs;
  const std::string whatList = fmt::format("{}: '{}'", origin, key);
  for (const Json &value : asList(memberOf(task, key, origin), whatList)) {
    const std::string what = fmt::format("{}: {} pair {}", origin, key, pairs.size() + 1);
    ArcPair &pair = pairs.emplace_back();
    pair.input = parseGrid(memberOf(value, "input", what), what + ": the input");
    if (key == "train" || (value.contains("output") && !value["output"].is_null()))
      pair.output = parseGrid(memberOf(value, "output", what), what + ": the output");
  }
  return pairs;
}

ArcTask parseTask(const Json &value, const std::string &name, const std::string &origin) {
  ArcTask task{name, origin, parsePairs(value, "train", origin), parsePairs(value, "test", origin)};
  if (task.demonstrations.empty() || task.tests.empty())
    fail("{} must have a train pair and a test pair", origin);
  return task;
}

void addSolutions(const fs::path &file, std::span<ArcTask> tasks) {
  Json solutions = readJson(file);
  for (ArcTask &task : tasks) {
    const std::string what = fmt::format("{}: task {}", file.string(), task.name);
    const Json::array_t &grids = asList(memberOf(solutions, task.name, file.string()), what);
    if (grids.size() != task.tests.size())
      fail("{} has {} solutions for {} test inputs", what, grids.size(), task.tests.size());
    for (size_t test = 0; test < grids.size(); ++test) {
      const std::string whatGrid = fmt::format("{}: solution {}", what, test + 1);
      const ArcGrid grid = parseGrid(grids[test], whatGrid);
      if (task.tests[test].output.value_or(grid) != grid)
        fail("{} differs from the output beside its input", whatGrid);
      task.tests[test].output = grid;
    }
    solutions.erase(task.name);
  }
  if (!solutions.empty())
    fail("{}: task {} has solutions but no challenge", file.string(), solutions.begin().key());
}

std::string lowerCase(std::string text) {
  for (char &character : text)
    character = static_cast<char>(std::tolower(static_cast<unsigned char>(character)));
  return text;
}

/// The file beside `file` whose name has `to` in place of `from`, in any case.
std::optional<fs::path> findPartner(const fs::path &file, std::string_view from,
                                    std::string_view to) {
  std::string name = lowerCase(file.filename());
  const size_t place = name.rfind(from);
  if (place == name.npos)
    return std::nullopt;
  name.replace(place, from.size(), to);
  for (const fs::path &other : fs::directory_iterator(fs::absolute(file).parent_path()))
    if (lowerCase(other.filename()) == name)
      return file.parent_path() / other.filename();
  return std::nullopt;
}

std::optional<fs::path> challengesOf(const fs::path &file) {
  return findPartner(file, "solutions", "challenges");
}

bool namesEvaluation(const fs::path &subset) {
  constexpr std::array names = {"eval", "evaluation", "test",      "testing",
                                "val",  "valid",      "validation"};
  const std::string text = lowerCase(subset);
  const Fields words = splitWords(text, "/ _-.()0123456789");
  return std::ranges::find_first_of(words, names) != words.end();
}

/// A task, or an object of tasks by name. `place` is the file's path within the data.
std::vector<ArcTask> readTaskFile(const fs::path &file, const fs::path &place) {
  const Json content = readJson(file);
  if (!content.is_object() || content.empty() || content.begin()->is_primitive() ||
      content.contains("train") || content.contains("test")) {
    const std::string name = file.filename();
    ArcTask task = parseTask(content, name.substr(0, lowerCase(name).rfind(".json")),
                             file.string() + ": the ARC task");
    task.origin = file.string();
    task.heldOut = namesEvaluation(place.parent_path());
    return {task};
  }
  if (content.begin()->is_array())
    fail("{}: this holds no ARC task; if it holds solutions, name it NAME_solutions.json, beside "
         "NAME_challenges.json",
         file.string());
  std::vector<ArcTask> tasks;
  for (const auto &[name, value] : content.items()) {
    tasks.push_back(parseTask(value, name, fmt::format("{}: task {}", file.string(), name)));
    tasks.back().heldOut = namesEvaluation(place);
  }
  if (const std::optional<fs::path> solutions = findPartner(file, "challenges", "solutions"))
    addSolutions(*solutions, tasks);
  return tasks;
}

bool mayHoldTasks(const fs::path &file) {
  if (lowerCase(file.extension()) == ".json")
    return true;
  const std::string opening = openingOf(file);
  return opening.starts_with('{') && opening.find("\"input\":[[") != opening.npos;
}

std::vector<fs::path> findTaskFiles(const fs::path &folder) {
  std::vector<fs::path> files;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
  for (int visited = 0; entry != end(entry); ++entry) {
    if (entry.depth() > maxFolderDepth || ++visited > maxFiles)
      fail("{}: has over {} files or {} levels of folders; name the folder that holds the tasks",
           folder.string(), maxFiles, maxFolderDepth);
    if (entry->path().filename().string().starts_with('.'))
      entry.disable_recursion_pending();
    else if (!entry->is_directory() && mayHoldTasks(*entry) && !challengesOf(*entry))
      files.push_back(*entry);
  }
  std::ranges::sort(files);
  return files;
}

} // namespace

std::vector<ArcTask> readArcTasks(const fs::path &path) {
  std::vector<ArcTask> tasks;
  if (fs::is_directory(path)) {
    for (const fs::path &file : findTaskFiles(path))
      std::ranges::move(readTaskFile(file, file.lexically_relative(path)),
                        std::back_inserter(tasks));
  } else if (openingOf(path).starts_with('{')) {
    tasks = readTaskFile(challengesOf(path).value_or(path), {});
  }

  std::ranges::stable_sort(tasks, {}, &ArcTask::name);
  if (auto twice = std::ranges::adjacent_find(tasks, {}, &ArcTask::name); twice != tasks.end())
    fail("two tasks have the same name; keep only one of their sets in {}\n  {}\n  {}",
         path.string(), twice[0].origin, twice[1].origin);
  if (std::ranges::none_of(tasks, &ArcTask::heldOut))
    for (ArcTask &task : tasks)
      task.heldOut = true;
  return tasks;
}

std::vector<std::string> readArcIdentifiers(const fs::path &path) {
  const Json content = readJson(path);
  if (!std::ranges::all_of(asList(content, path.string()), &Json::is_string))
    fail("{} must be a list of names", path.string());
  return content;
}

} // namespace loop::data
