// The folder of a training run: its checkpoint, its best weights, its log of metrics and a record
// of what it is. With peers, all call each method, and only the leader writes.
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

  /// Records the source, and the recipe with anything else in `notes`.
  void record(const Recipe &notes) const;
  /// Keeps the current weights if no earlier ones had more merit on the examples with these marks.
  void offerBest(double merit, const std::string &marks);
  /// Appends a line for the step just taken.
  void log(const Metrics &metrics);
  /// Adds to that line.
  void amendLog(const Metrics &metrics);
  /// Whether that line has the metric.
  bool hasLogged(const std::string &name) const;
  /// Writes the checkpoint, unless it is up to date.
  void save();

private:
  void openOutputs();
  /// Whether the log ends with the step just taken, as it does unless it was damaged.
  bool isLogCurrent() const;
  Trainer &trainer_;
  Recipe recipe_;
  std::filesystem::path folder_;
  std::optional<File> lock_, log_;
  std::string lastLine_; ///< Of the log, without its newline.
  std::optional<double> bestMerit_;
  int64_t savedStep_ = 0;
};

} // namespace loop::runtime
