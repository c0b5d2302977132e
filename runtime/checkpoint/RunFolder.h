// The folder of a training run: its checkpoint and its log of metrics.
#pragma once

#include "runtime/checkpoint/Checkpoint.h"
#include "runtime/support/Files.h"

namespace loop::runtime {

using Metrics = std::vector<std::pair<std::string, double>>;

class RunFolder {
public:
  /// Creates and locks the folder, and restores the trainer from its checkpoint if it has one.
  RunFolder(const std::filesystem::path &folder, Trainer &trainer, Recipe recipe);

  /// The step of the checkpoint; 0 if there is none.
  int64_t savedStep() const { return savedStep_; }

  /// Appends a line for the step just taken.
  void log(const Metrics &metrics);
  /// Writes the checkpoint, unless it is up to date.
  void save();

private:
  Trainer &trainer_;
  Recipe recipe_;
  std::filesystem::path checkpoint_;
  File lock_;
  std::optional<File> log_;
  int64_t savedStep_ = 0;
};

} // namespace loop::runtime
