#include "runtime/checkpoint/RunFolder.h"

#include "runtime/checkpoint/Format.h"
#include "runtime/support/Error.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <fstream>

namespace loop::runtime {
namespace fs = std::filesystem;

static void setAside(const fs::path &path) {
  for (int number = 1;; ++number)
    if (fs::path aside = fmt::format("{}.{}", path.string(), number); !fs::exists(aside))
      return fs::rename(path, aside);
}

/// Drops the lines of steps that came after the checkpoint, which will be taken again.
/// Gives the last line that is left.
static std::string keepLines(const fs::path &path, int64_t count) {
  std::ifstream in(path);
  uintmax_t bytes = 0;
  std::string last;
  for (std::string line; count > 0 && std::getline(in, line); --count) {
    if (in.eof()) { // A write was cut short, or an editor dropped the last newline.
      if (!line.ends_with('}'))
        break;
      std::ofstream(path, std::ios::app) << '\n';
    }
    bytes += line.size() + 1;
    last = line;
  }
  fs::resize_file(path, bytes);
  return last;
}

static std::string lineStart(int64_t step) { return fmt::format("{{\"step\": {}", step); }

static std::string lineEnd(const Metrics &metrics) {
  std::string text;
  for (const auto &[name, value] : metrics)
    text += fmt::format(", {:?}: {}", name,
                        std::isfinite(value) ? fmt::format("{:.7g}", value) : "null");
  return text + "}";
}

RunFolder::RunFolder(const fs::path &folder, Trainer &trainer, Recipe recipe)
    : trainer_(trainer), recipe_(std::move(recipe)), folder_(folder) {
  const Peers &peers = trainer.peers();
  if (peers.leads() && !lock_.emplace(createFolder(folder) / ".lock", O_RDWR | O_CREAT).tryLock())
    fail("another process is training in {}", folder.string());
  if (fs::exists(folder / checkpointFileName)) {
    restoreCheckpoint(folder / checkpointFileName, trainer, recipe_);
    savedStep_ = trainer.stepsDone();
  }
  const std::vector<std::string> views = peers.gather(fmt::format("{} {}", savedStep_, recipe_));
  if (std::ranges::count(views, views[0]) != peers.size)
    fail("the processes disagree; each needs the same library, data and flags, and must see the "
         "same folder {}",
         folder.string());
  if (peers.leads())
    openOutputs();
}

void RunFolder::openOutputs() {
  const fs::path log = folder_ / "metrics.jsonl", best = folder_ / bestFileName;
  // With no checkpoint, these are another run's or another tool's.
  for (const fs::path &path : {log, best})
    if (savedStep_ == 0 && fs::exists(path) && !fs::is_empty(path))
      setAside(path);
  log_.emplace(log, O_WRONLY | O_CREAT);
  lastLine_ = keepLines(log, savedStep_);
  if (fs::exists(best))
    bestMerit_ =
        std::strtod(readSafetensors(best).metadata[recipePrefix + "best merit"].c_str(), nullptr);
}

void RunFolder::record(const Recipe &notes) const {
  if (!trainer_.peers().leads() || (savedStep_ > 0 && fs::exists(folder_ / "run.json")))
    return;
  // The user's own files may be here, the very source among them.
  auto write = [&](const fs::path &path, const std::string &text) {
    if (fs::exists(path) && readFile(path) != text)
      setAside(path);
    createFolder(path.parent_path());
    writeAtomically(path, {{text}});
  };
  const Plan &plan = trainer_.model().plan();
  nlohmann::json json = recipe_;
  json.update(notes);
  json["compiler"] = plan.compiler;
  for (const auto &[name, text] : plan.sources) {
    write(folder_ / "source" / name, text);
    json.emplace("source", "source/" + name);
  }
  write(folder_ / "run.json",
        json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

void RunFolder::offerBest(double merit, const std::string &marks) {
  if (!trainer_.peers().leads() || std::isnan(merit) || merit < bestMerit_)
    return;
  Recipe recipe = recipe_;
  recipe["best step"] = fmt::to_string(trainer_.stepsDone());
  recipe["best merit"] = fmt::to_string(merit);
  recipe[choosersEntry] = marks;
  saveWeights(folder_ / bestFileName, trainer_.model(), trainer_.averagedWeights(), recipe);
  bestMerit_ = merit;
}

void RunFolder::log(const Metrics &metrics) {
  if (!log_)
    return;
  lastLine_ = lineStart(trainer_.stepsDone()) + lineEnd(metrics);
  log_->writeAtEnd(lastLine_ + "\n");
}

bool RunFolder::isLogCurrent() const {
  return lastLine_.starts_with(lineStart(trainer_.stepsDone()) + ",");
}

void RunFolder::amendLog(const Metrics &metrics) {
  if (!isLogCurrent())
    return log(metrics);
  const std::string end = lineEnd(metrics);
  log_->writeAtEnd(end + "\n", /*replacing=*/std::ssize(std::string_view("}\n")));
  log_->sync();
  lastLine_.replace(lastLine_.size() - 1, 1, end);
}

bool RunFolder::hasLogged(const std::string &name) const {
  const bool has =
      isLogCurrent() && lastLine_.find(fmt::format("{:?}:", name)) != std::string::npos;
  return trainer_.peers().sum(std::vector{static_cast<double>(has)})[0] > 0;
}

void RunFolder::save() {
  if (savedStep_ == trainer_.stepsDone())
    return;
  if (log_)
    log_->sync();
  saveCheckpoint(folder_ / checkpointFileName, trainer_, recipe_);
  savedStep_ = trainer_.stepsDone();
}

} // namespace loop::runtime
