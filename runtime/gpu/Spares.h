// Small batches that wait, with their graphs, for another call like the last.
#pragma once

#include "runtime/plan/Plan.h"

#include <c10/core/Stream.h>

#include <memory>
#include <mutex>

namespace loop::runtime {

class Batch;
class Device;
class Model;

/// A model and its copies share these. They keep a batch for each mode, with a tape and without.
class Spares : public std::enable_shared_from_this<Spares> {
public:
  /// A batch that nobody else is using. It comes back when its last owner lets go.
  std::shared_ptr<Batch> lend(const Model &model, Mode mode, int64_t capacity,
                              int64_t tapeLength = 0);

private:
  struct Use {
    const Device *device;
    c10::Stream stream; ///< The last user's work may still be under way on it.
    bool inferenceMode; ///< Tensors made in that mode cannot be written outside it.
    int64_t capacity, tapeLength;

    bool operator==(const Use &) const = default;
  };
  struct Spare {
    Use use;
    std::shared_ptr<Batch> batch;
  };

  using Shelf = std::pair<Mode, bool>;

  std::optional<Spare> exchange(Shelf shelf, std::optional<Spare> spare);

  std::mutex mutex_;
  std::map<Shelf, std::optional<Spare>> spares_;
};

} // namespace loop::runtime
