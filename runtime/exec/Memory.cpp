#include "runtime/exec/Memory.h"

#include "abi/library.h"
#include "runtime/support/Error.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace loop::runtime {

Arena::Arena(int64_t bytes) : bytes_(bytes) {
  int64_t padded = (bytes / LOOP_ALIGNMENT + 1) * LOOP_ALIGNMENT;
  data_.reset(static_cast<std::byte *>(std::aligned_alloc(LOOP_ALIGNMENT, padded)));
  if (!data_)
    fail("out of memory: cannot allocate {} bytes", bytes);
  clear();
}

void Arena::clear() { std::memset(data(), 0, bytes_); }

double Frame::read(const Buffer &buffer) const {
  if (buffer.type == ElementType::I32)
    return *address<int32_t>(buffer);
  return *address<float>(buffer);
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

} // namespace loop::runtime
