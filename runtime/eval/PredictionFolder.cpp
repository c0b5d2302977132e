#include "runtime/eval/PredictionFolder.h"

#include "runtime/support/Error.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>

#include <fstream>

namespace loop::runtime {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view stem = "predictions", extension = ".jsonl";

std::set<fs::path> partsIn(const fs::path &folder) {
  std::set<fs::path> parts;
  for (const fs::path &path : fs::directory_iterator(folder))
    if (path.filename().string().starts_with(stem) && path.extension() == extension)
      parts.insert(path);
  return parts;
}

/// A last line with no end is from a write that was cut short, or that is still going on.
template <typename Visit>
void forEachWholeLine(const fs::path &path, Visit visit) {
  std::ifstream in(path);
  for (std::string line; std::getline(in, line) && !in.eof();)
    visit(line);
}

void checkRecipe(const fs::path &folder, const Recipe &recipe) {
  const fs::path path = folder / "evaluation.json";
  // Parts may start at the same moment.
  const File lock(folder / ".evaluation.lock", O_RDWR | O_CREAT);
  lock.lock();
  if (!fs::exists(path)) {
    if (const std::set<fs::path> parts = partsIn(folder); !parts.empty())
      fail("{} is not from `loop eval`; choose another folder", parts.begin()->string());
    return writeAtomically(path, {{nlohmann::json(recipe).dump(2) + "\n"}});
  }
  Recipe saved;
  try {
    saved = nlohmann::json::parse(readFile(path));
  } catch (const nlohmann::json::exception &error) {
    fail("{} is not from `loop eval`: {}", path.string(), error.what());
  }
  if (const std::vector<std::string> lines = differences(saved, recipe); !lines.empty())
    fail("{} holds a different evaluation; repeat its command, or choose another folder\n  {}",
         folder.string(), fmt::join(lines, "\n  "));
}

} // namespace

PredictionFolder::PredictionFolder(const fs::path &folder, const Recipe &recipe,
                                   const std::string &part)
    : folder_(createFolder(folder)) {
  checkRecipe(folder, recipe);
  const fs::path path = folder / fmt::format("{}{}{}", stem, part, extension);
  if (!file_.emplace(path, O_WRONLY | O_CREAT | O_APPEND).tryLock())
    fail("another process is writing {}", path.string());
  uintmax_t bytes = 0;
  forEachWholeLine(path, [&](const std::string &line) { bytes += line.size() + 1; });
  fs::resize_file(path, bytes);
}

void PredictionFolder::read(int64_t examples,
                            const std::function<void(const Prediction &)> &take) const {
  for (const fs::path &path : partsIn(folder_)) {
    int64_t number = 0;
    forEachWholeLine(path, [&](const std::string &line) {
      ++number;
      if (line.find_first_not_of(" \t\r") == std::string::npos)
        return;
      std::optional<Prediction> prediction;
      try {
        prediction = Prediction::fromJson(line);
      } catch (const nlohmann::json::exception &) {
        prediction.reset();
      }
      if (!prediction || prediction->index < 0 || prediction->index >= examples)
        fail("{}:{}: this is no prediction; delete the line to solve its example again",
             path.string(), number);
      take(*prediction);
    });
  }
}

} // namespace loop::runtime
