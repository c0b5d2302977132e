#pragma once

#include <algorithm>
#include <cstdint>

namespace loop::codegen {

/// A CPU's vector registers, and the tile of a matrix product that fits in them.
struct VectorUnit {
  int64_t lanes, registers;
  /// How many numbers inference's matmuls take in a lane: 1 in f32, 2 in bf16, 4 in bytes.
  int64_t perWord = 1;

  /// The most vectors across a tile.
  int64_t tileVectors() const { return registers / 8; }

  /// The most rows in a tile that is `vectors` across. A row of the right operand and an element of
  /// the left one take registers too, and beyond twelve rows nothing more is gained.
  int64_t tileRows(int64_t vectors) const {
    return std::min<int64_t>((registers - vectors - 1) / vectors, 12);
  }
};

} // namespace loop::codegen
