// A matrix product in register tiles: the core of both matmul and attention.
#pragma once

#include "compiler/Codegen/Cpu/CpuKernel.h"

namespace loop::codegen {

struct Matrix {
  Value data;
  int64_t rowStride, columnStride = 1;

  Matrix transposed() const { return {data, columnStride, rowStride}; }
  Matrix from(Emitter &e, Value row, Value column) const {
    return {e.advance(e.advance(data, row, rowStride), column, columnStride), rowStride,
            columnStride};
  }
};

/// One vector of a finished tile: `count` elements of a row of the product.
struct Piece {
  Value vector;
  int64_t count;
  Value tileRow, tileColumn;
  int64_t row, column;

  /// Its place in a matrix of the product's shape.
  Value addressIn(Emitter &e, const Matrix &matrix) const {
    return e.advance(matrix.from(e, tileRow, tileColumn).data, row * matrix.rowStride + column);
  }
  Value loadFrom(Emitter &e, const Matrix &matrix) const {
    return e.load(addressIn(e, matrix), count, Emitter::lanesOf(vector));
  }
  void storeIn(Emitter &e, const Matrix &matrix, Value value) const {
    e.store(value, addressIn(e, matrix), count);
  }
  void addTo(Emitter &e, const Matrix &matrix) const {
    storeIn(e, matrix, e.apply(row::Function::Add, {loadFrom(e, matrix), vector}));
  }
};

using Epilogue = llvm::function_ref<void(const Piece &)>;

/// Adds to each lane of `sum` the product of that lane of the other two.
using MultiplyAdd = Value (*)(Emitter &, Value left, Value right, Value sum);
Value multiplyAddFloats(Emitter &e, Value left, Value right, Value sum);

/// The columns in each tile, when `columns` are cut as evenly as whole vectors allow.
int64_t tileWidth(const VectorUnit &unit, int64_t columns);

/// A tile is a band of rows in a block of columns. Each element is summed in order of depth,
/// whatever its tile.
class Product {
public:
  Product(CpuKernel &kernel, int64_t rows, int64_t columns,
          MultiplyAdd multiplyAdd = multiplyAddFloats);

  /// Memory to fetch while a tile is computed.
  struct Ahead {
    const Matrix *target = nullptr; ///< The tile's own part of this, for writing.
    Value stream;                   ///< From here, `streamStride` floats for each step of depth.
    int64_t streamStride = 0;
  };

  /// Rows of `rhs` are contiguous.
  void emitTile(Value block, Value band, const Matrix &lhs, const Matrix &rhs, Value depth,
                Epilogue epilogue, const Ahead &ahead);
  /// Goes down one block of columns and then the next, so that block stays in cache.
  void emitAll(const Matrix &lhs, const Matrix &rhs, Value depth, Epilogue epilogue);

  int64_t blockCount() const { return blocks; }
  int64_t bandCount() const { return bands; }

private:
  Values multiply(const Matrix &lhs, const Matrix &rhs, int64_t height, int64_t width, Value depth,
                  const Ahead &ahead);

  Emitter &e;
  MultiplyAdd multiplyAdd;
  int64_t rows, columns, lanes;
  int64_t blockWidth, blocks, bands;
};

} // namespace loop::codegen
