#include "runtime/task/MappedData.h"

#include "runtime/support/Error.h"

#include <algorithm>

namespace loop::runtime {
namespace fs = std::filesystem;

std::optional<fs::path> findSplit(const TaskRequest &request,
                                  const std::function<bool(const fs::path &)> &holdsData) {
  fs::path wanted = request.path / "test", other = request.path / "train";
  if (request.purpose == Purpose::Train)
    std::swap(wanted, other);
  if (holdsData(request.path))
    return request.path;
  if (holdsData(wanted))
    return wanted;
  if (holdsData(other))
    fail("{} holds no data; to use the other split, name {}", wanted.string(), other.string());
  return std::nullopt;
}

std::vector<int64_t> sampleRows(int64_t rows, int64_t valuesPerRow) {
  constexpr int64_t values = 1 << 22, runs = 64;
  const int64_t runRows = std::max<int64_t>(values / runs / std::max<int64_t>(valuesPerRow, 1), 1);
  std::vector<int64_t> sample(std::min(rows, runs * runRows));
  const int64_t skipped = rows - std::ssize(sample);
  for (int64_t place = 0; place < std::ssize(sample); ++place)
    sample[place] = place + skipped * (place / runRows) / (runs - 1);
  return sample;
}

} // namespace loop::runtime
