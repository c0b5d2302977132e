#include "runtime/task/TrainingStream.h"

#include "runtime/support/Hash.h"

#include <numeric>

namespace loop::runtime {

// std::shuffle differs between standard libraries.
void TrainingStream::shuffle(int64_t epoch) {
  std::iota(order_.begin(), order_.end(), 0);
  for (int64_t last = task_.size() - 1; last > 0; --last)
    std::swap(order_[last], order_[randomKey(seed_, Stream::Shuffle, {epoch, last}) % (last + 1)]);
  epoch_ = epoch;
}

void TrainingStream::read(int64_t position, Examples &examples) {
  examples.ids.resize(examples.size());
  for (int64_t row = 0; row < examples.size(); ++row, ++position) {
    if (int64_t epoch = position / task_.size(); epoch != epoch_)
      shuffle(epoch);
    std::optional<uint64_t> augmentation;
    if (augment_)
      augmentation = randomKey(seed_, Stream::Augment, {position});
    task_.write(order_[position % task_.size()], augmentation, examples.inputs, row);
    examples.ids[row] = position;
  }
}

} // namespace loop::runtime
