#include "runtime/gpu/Spares.h"

#include "runtime/gpu/Batch.h"

#include <c10/core/InferenceMode.h>
#include <c10/core/impl/VirtualGuardImpl.h>

namespace loop::runtime {

/// A larger batch keeps a GPU busy without graphs, and its memory is better given back.
constexpr double maxSpareBytes = 512 << 20;

std::optional<Spares::Spare> Spares::exchange(Shelf shelf, std::optional<Spare> spare) {
  const std::lock_guard lock(mutex_);
  return std::exchange(spares_[shelf], std::move(spare));
}

std::shared_ptr<Batch> Spares::lend(const Model &model, Mode mode, int64_t capacity,
                                    int64_t tapeLength) {
  const c10::Device location = model.location();
  const Use use{model.device().get(),
                c10::impl::VirtualGuardImpl(location.type()).getStream(location),
                c10::InferenceMode::is_enabled(), capacity, tapeLength};
  const Shelf shelf(mode, tapeLength > 0);
  std::shared_ptr<Batch> batch;
  if (std::optional<Spare> spare = exchange(shelf, {}); spare && spare->use == use)
    batch = std::move(spare->batch);
  if (!batch)
    batch = std::make_shared<Batch>(model, mode, capacity, tapeLength);
  if (Batch::bytesNeeded(model, mode, capacity, tapeLength) > maxSpareBytes)
    return batch;

  batch->setWidth(capacity);
  return {batch.get(), [spares = shared_from_this(), shelf, use, batch](Batch *) mutable {
            if (!batch->isTiming())
              spares->exchange(shelf, Spare{use, std::move(batch)});
          }};
}

} // namespace loop::runtime
