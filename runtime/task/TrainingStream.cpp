#include "runtime/task/TrainingStream.h"

#include "runtime/support/Hash.h"
#include "runtime/task/Sample.h"

#include <algorithm>

namespace loop::runtime {

TrainingStream::TrainingStream(const Task &task, uint64_t seed, bool augment,
                               std::optional<int64_t> sample)
    : task_(task), seed_(seed), augment_(augment),
      groups_(sampleIndices(task.groups(), sample, seed)), starts_(groups_.size() + 1) {
  shuffle(0);
}

// std::shuffle differs between standard libraries.
void TrainingStream::shuffle(int64_t epoch) {
  order_ = groups_;
  for (int64_t last = std::ssize(order_) - 1; last > 0; --last)
    std::swap(order_[last], order_[randomKey(seed_, Stream::Shuffle, {epoch, last}) % (last + 1)]);
  for (size_t place = 0; place < order_.size(); ++place)
    starts_[place + 1] = starts_[place] + task_.members(order_[place]);
  epoch_ = epoch;
}

void TrainingStream::read(int64_t position, Examples &examples) {
  examples.ids.resize(examples.size());
  for (int64_t row = 0; row < examples.size(); ++row, ++position) {
    const int64_t epoch = position / starts_.back(), offset = position % starts_.back();
    if (epoch != epoch_)
      shuffle(epoch);
    const int64_t place = std::ranges::upper_bound(starts_, offset) - starts_.begin() - 1;
    const int64_t member = offset - starts_[place];
    std::optional<uint64_t> key;
    if (augment_)
      key = randomKey(seed_, Stream::Augment, {position - member});
    task_.writeVariant(order_[place], member, key, examples.inputs, row);
    examples.ids[row] = position;
  }
}

} // namespace loop::runtime
