#include "runtime/exec/Memory.h"

#include "abi/library.h"
#include "runtime/support/Error.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace loop::runtime {

Arena::Arena(int64_t bytes, bool zeroed) : bytes_(bytes) {
  // Huge pages spare the TLB when weights and tapes stream through the cache.
  constexpr int64_t hugePage = 2 << 20;
  const int64_t alignment = bytes >= 2 * hugePage ? hugePage : LOOP_ALIGNMENT;
  const int64_t padded = (bytes / alignment + 1) * alignment;
  data_.reset(static_cast<std::byte *>(std::aligned_alloc(alignment, padded)));
  if (!data_)
    fail("out of memory: cannot allocate {} bytes", bytes);
  if (alignment == hugePage)
    madvise(data(), padded - hugePage, MADV_HUGEPAGE);
  if (zeroed)
    clear();
}

void Arena::clear() { std::memset(data(), 0, bytes_); }

double readScalar(ElementType type, const void *address) {
  if (type == ElementType::I32)
    return *static_cast<const int32_t *>(address);
  return *static_cast<const float *>(address);
}

void Frame::write(const Buffer *buffer, double value) const {
  if (!buffer)
    return;
  if (buffer->type == ElementType::I32)
    *address<int32_t>(*buffer) = static_cast<int32_t>(value);
  else
    *address<float>(*buffer) = static_cast<float>(value);
}

void Frame::writeKey(const Buffer *buffer, uint64_t key) const {
  if (buffer)
    std::memcpy(address(*buffer), &key, sizeof key);
}

bool allFinite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

int64_t hostMemoryBytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

void checkSlotsFit(double neededBytes, int64_t availableBytes, std::string_view place) {
  constexpr double giga = 1e9;
  if (neededBytes > static_cast<double>(availableBytes))
    fail("out of memory: the slots need {:.1f} GB, and {} has {:.1f} GB; use a smaller batch or "
         "shorter segments",
         neededBytes / giga, place, static_cast<double>(availableBytes) / giga);
}

} // namespace loop::runtime
