// The folder of an evaluation: what it is, and the predictions so far of each of its parts.
#pragma once

#include "runtime/checkpoint/Recipe.h"
#include "runtime/eval/Prediction.h"
#include "runtime/support/Files.h"

namespace loop::runtime {

class PredictionFolder {
public:
  /// Refuses a folder of another recipe, or one where another process is writing the same `part`.
  PredictionFolder(const std::filesystem::path &folder, const Recipe &recipe,
                   const std::string &part);

  /// Goes through the whole lines of every part. An example may come more than once.
  void read(int64_t examples, const std::function<void(const Prediction &)> &take) const;
  void append(const Prediction &prediction) const { file_->write(prediction.toJson()); }

private:
  std::filesystem::path folder_;
  std::optional<File> file_;
};

} // namespace loop::runtime
