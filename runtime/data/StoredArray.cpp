#include "runtime/data/StoredArray.h"

#include "runtime/support/Error.h"

#include <bit>
#include <cmath>
#include <numeric>

namespace loop::data {
namespace {

/// Reads a `Number` from the low `Bits`.
template <typename Number, typename Bits = Number>
double decode(uint64_t bits) {
  return static_cast<double>(std::bit_cast<Number>(static_cast<Bits>(bits)));
}

double decodeBool(uint64_t bits) { return bits != 0; }

double decodeBFloat(uint64_t bits) { return decode<float, uint32_t>(bits << 16); }

double decodeHalf(uint64_t bits) {
  // In a float's fields, its value is off only by the difference of the exponents' biases.
  const double magnitude = decode<float, uint32_t>((bits & 0x7FFF) << 13) * 0x1p112;
  const double beyond = magnitude == 0x1p16 ? INFINITY : NAN;
  return (bits & 0x8000 ? -1 : 1) * (magnitude < 0x1p16 ? magnitude : beyond);
}

constexpr NumberType types[] = {
    {"BOOL", "b1", 1, decodeBool},
    {"I8", "i1", 1, decode<int8_t>},
    {"I16", "i2", 2, decode<int16_t>},
    {"I32", "i4", 4, decode<int32_t>},
    {"I64", "i8", 8, decode<int64_t>},
    {"U8", "u1", 1, decode<uint8_t>},
    {"U16", "u2", 2, decode<uint16_t>},
    {"U32", "u4", 4, decode<uint32_t>},
    {"U64", "u8", 8, decode<uint64_t>},
    {"BF16", "", 2, decodeBFloat},
    {"F16", "f2", 2, decodeHalf},
    {"F32", "f4", 4, decode<float, uint32_t>},
    {"F64", "f8", 8, decode<double, uint64_t>},
};

} // namespace

std::span<const NumberType> numberTypes() { return types; }

void StoredArray::checkSize() const {
  // An axis of size 0 must not hide an overflow among the others.
  int64_t needed = static_cast<int64_t>(type.bytes), bound = needed;
  for (int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(bound, std::max<int64_t>(size, 1), &bound))
      runtime::fail("it has the impossible shape {}", shape);
    needed *= size;
  }
  if (needed != std::ssize(bytes.view))
    runtime::fail("it has {} bytes of data, but its shape {} needs {}", bytes.view.size(), shape,
                  needed);
}

int64_t StoredArray::rowElements() const {
  return std::accumulate(shape.begin() + 1, shape.end(), int64_t{1}, std::multiplies());
}

double StoredArray::at(int64_t row, int64_t element) const {
  int64_t place = 0;
  if (isColumnMajor) {
    for (size_t axis = shape.size() - 1; axis > 0; element /= shape[axis--])
      place = place * shape[axis] + element % shape[axis];
    place = place * rows() + row;
  } else {
    place = row * rowElements() + element;
  }
  const char *number = bytes.view.data() + place * type.bytes;
  uint64_t bits = 0;
  for (size_t byte = 0; byte < type.bytes; ++byte)
    bits = bits << 8 | static_cast<uint8_t>(number[isBigEndian ? byte : type.bytes - 1 - byte]);
  return type.decode(bits);
}

} // namespace loop::data
