// Arenas, and the frames through which a phase sees them.
#pragma once

#include "runtime/plan/Plan.h"

#include <cstdlib>
#include <memory>
#include <span>

namespace loop::runtime {

/// Aligned memory that starts as zeros, unless all of it will be written before it is read.
class Arena {
public:
  explicit Arena(int64_t bytes = 0, bool zeroed = true);

  std::byte *data() const { return data_.get(); }
  std::span<float> floats() const {
    return {reinterpret_cast<float *>(data()), bytes_ / sizeof(float)};
  }
  void clear();

private:
  struct Free {
    void operator()(std::byte *data) const { std::free(data); }
  };

  std::unique_ptr<std::byte, Free> data_;
  int64_t bytes_;
};

/// A scalar of either type.
double readScalar(ElementType type, const void *address);

/// Where each scope's arena is for one example.
struct Frame {
  PerScope<uintptr_t> bases;
  int64_t drawRow = 0; ///< Picks among the numbers of a supplied draw.

  void bind(Scope scope, const Arena &arena) {
    bases[scope] = reinterpret_cast<uintptr_t>(arena.data());
  }

  template <typename T = void>
  T *address(const Buffer &buffer) const {
    return reinterpret_cast<T *>(bases[buffer.scope] + buffer.offset);
  }

  std::span<const float> floats(const Buffer &buffer) const {
    return {address<float>(buffer), static_cast<size_t>(buffer.elements())};
  }

  double read(const Buffer &buffer) const { return readScalar(buffer.type, address(buffer)); }

  /// These do nothing for null, which stands for a value that the routine never reads.
  void write(const Buffer *buffer, double value) const;
  void writeKey(const Buffer *buffer, uint64_t key) const;
};

bool allFinite(std::span<const float> values);

int64_t hostMemoryBytes();

/// Refuses slots that need more memory than `place` has for them, before any of it is touched.
void checkSlotsFit(double neededBytes, int64_t availableBytes, std::string_view place);

} // namespace loop::runtime
