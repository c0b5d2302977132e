// Arrays of numbers as they lie in a file, whatever their type, byte order and layout.
#pragma once

#include "runtime/data/MappedFile.h"

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace loop::data {

struct NumberType {
  std::string_view name;      ///< In safetensors.
  std::string_view numpyCode; ///< Without its byte order; empty if NumPy has none.
  size_t bytes;
  double (*decode)(uint64_t bits);
};

std::span<const NumberType> numberTypes();

struct StoredArray {
  NumberType type;
  std::vector<int64_t> shape;
  SharedBytes bytes;
  bool isBigEndian = false, isColumnMajor = false;

  /// Throws std::runtime_error unless the shape accounts for exactly the bytes.
  void checkSize() const;

  /// The size of the first axis, which there must be.
  int64_t rows() const { return shape[0]; }
  int64_t rowElements() const;
  /// An element of a row, counted in row-major order.
  double at(int64_t row, int64_t element = 0) const;
};

/// Arrays by name. Each is opened on demand, so that one of no use costs nothing and cannot fail.
using NamedArrays = std::map<std::string, std::function<StoredArray()>>;

} // namespace loop::data
