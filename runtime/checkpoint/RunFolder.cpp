#include "runtime/checkpoint/RunFolder.h"

#include "runtime/support/Error.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cmath>
#include <fstream>

namespace loop::runtime {
namespace fs = std::filesystem;

static const fs::path &created(const fs::path &folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    fail("cannot create the folder {}: {}", folder.string(), error.message());
  return folder;
}

static void setAside(const fs::path &path) {
  for (int number = 1;; ++number)
    if (fs::path aside = fmt::format("{}.{}", path.string(), number); !fs::exists(aside))
      return fs::rename(path, aside);
}

/// Drops the lines of steps that came after the checkpoint, which will be taken again.
static void keepLines(const fs::path &path, int64_t count) {
  std::ifstream in(path);
  uintmax_t bytes = 0;
  for (std::string line; count > 0 && std::getline(in, line) && !in.eof(); --count)
    bytes += line.size() + 1;
  fs::resize_file(path, bytes);
}

RunFolder::RunFolder(const fs::path &folder, Trainer &trainer, Recipe recipe)
    : trainer_(trainer), recipe_(std::move(recipe)), checkpoint_(folder / checkpointFileName),
      lock_(created(folder) / ".lock", O_RDWR | O_CREAT) {
  // NFS locks a regular file across machines, but not a folder. Any other failure is from a file
  // system that has no locks.
  if (flock(lock_.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    fail("another process is training in {}", folder.string());
  if (fs::exists(checkpoint_)) {
    restoreCheckpoint(checkpoint_, trainer, recipe_);
    savedStep_ = trainer.stepsDone();
  }
  const fs::path log = folder / "metrics.jsonl";
  // With no checkpoint, a log is another run's or another tool's.
  if (savedStep_ == 0 && fs::exists(log) && !fs::is_empty(log))
    setAside(log);
  log_.emplace(log, O_WRONLY | O_CREAT | O_APPEND);
  keepLines(log, savedStep_);
}

void RunFolder::log(const Metrics &metrics) {
  std::string line = fmt::format("{{\"step\": {}", trainer_.stepsDone());
  for (const auto &[name, value] : metrics)
    line += fmt::format(", {:?}: {}", name,
                        std::isfinite(value) ? fmt::format("{:.7g}", value) : "null");
  log_->write(line + "}\n");
}

void RunFolder::save() {
  if (savedStep_ == trainer_.stepsDone())
    return;
  log_->sync();
  saveCheckpoint(checkpoint_, trainer_, recipe_);
  savedStep_ = trainer_.stepsDone();
}

} // namespace loop::runtime
