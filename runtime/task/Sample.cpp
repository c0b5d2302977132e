#include "runtime/task/Sample.h"

#include "runtime/support/Hash.h"

#include <algorithm>
#include <numeric>

namespace loop::runtime {

std::vector<int64_t> sampleIndices(int64_t count, std::optional<int64_t> sample, uint64_t seed) {
  std::vector<int64_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  if (sample && *sample < count) {
    std::ranges::nth_element(indices, indices.begin() + *sample, {}, [&](int64_t index) {
      return randomKey(seed, Stream::Sample, {index});
    });
    indices.resize(*sample);
    std::ranges::sort(indices);
  }
  return indices;
}

} // namespace loop::runtime
