#include "compiler/Codegen/Cpu/Product.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace loop::codegen {

using llvm::divideCeilSigned;

int64_t tileWidth(const VectorUnit &unit, int64_t columns) {
  int64_t vectors = divideCeilSigned(columns, unit.lanes);
  return divideCeilSigned(vectors, divideCeilSigned(vectors, unit.tileVectors())) * unit.lanes;
}

Value multiplyAddFloats(Emitter &e, Value left, Value right, Value sum) {
  return math::FmaOp::create(e, left, right, sum);
}

Product::Product(CpuKernel &kernel, int64_t rows, int64_t columns, MultiplyAdd multiplyAdd)
    : e(kernel.e), multiplyAdd(multiplyAdd), rows(rows), columns(columns),
      lanes(std::min(kernel.unit.lanes, Emitter::lanesFor(columns))),
      blockWidth(tileWidth(kernel.unit, columns)), blocks(divideCeilSigned(columns, blockWidth)),
      bands(divideCeilSigned(rows, kernel.unit.tileRows(blockWidth / kernel.unit.lanes))) {}

Values Product::multiply(const Matrix &lhs, const Matrix &rhs, int64_t height, int64_t width,
                         Value depth, const Ahead &ahead) {
  Values zeros(height * divideCeilSigned(width, lanes), e.number(0, lanes));
  return e.loop(e.index(0), depth, zeros, [&](Value k, ValueRange sums) {
    Value left = e.advance(lhs.data, k, lhs.columnStride);
    Value right = e.advance(rhs.data, k, rhs.rowStride);
    if (ahead.stream)
      e.prefetchForLater(e.advance(ahead.stream, k, ahead.streamStride));
    Values across, next;
    for (int64_t column = 0; column < width; column += lanes)
      across.push_back(e.load(e.advance(right, column), std::min(lanes, width - column), lanes));
    for (int64_t row = 0; row < height; ++row) {
      Value element = e.splat(e.load(e.advance(left, row * lhs.rowStride), 1), lanes);
      for (Value vector : across)
        next.push_back(multiplyAdd(e, element, vector, sums[next.size()]));
    }
    return next;
  });
}

/// Of `count` parts, the first `larger` have one size and the rest another. Emits the code for each
/// size that occurs, and runs that of part `index`.
static void bySize(Emitter &e, Value index, int64_t count, int64_t larger,
                   std::pair<int64_t, int64_t> sizes, function_ref<void(int64_t)> body) {
  if (larger == 0 || larger == count)
    return body(larger == 0 ? sizes.second : sizes.first);
  e.when(e.below(index, e.index(larger)), [&] { body(sizes.first); });
  e.when(e.below(e.index(larger - 1), index), [&] { body(sizes.second); });
}

void Product::emitAll(const Matrix &lhs, const Matrix &rhs, Value depth, Epilogue epilogue) {
  e.loop(blocks, [&](Value block) {
    e.loop(bands, [&](Value band) { emitTile(block, band, lhs, rhs, depth, epilogue, {}); });
  });
}

void Product::emitTile(Value block, Value band, const Matrix &lhs, const Matrix &rhs, Value depth,
                       Epilogue epilogue, const Ahead &ahead) {
  const Matrix *target = ahead.target;
  // Bands differ by at most a row, since a thin one would wait on the latency of its own sums.
  int64_t shortHeight = rows / bands, tallBands = rows % bands;
  Value top = e.plus(e.times(band, shortHeight), e.least(band, e.index(tallBands)));
  Value left = e.times(block, blockWidth), zero = e.index(0);

  bySize(e, block, blocks, columns / blockWidth, {blockWidth, columns % blockWidth},
         [&](int64_t width) {
           bySize(e, band, bands, tallBands, {shortHeight + 1, shortHeight}, [&](int64_t height) {
             for (int64_t row = 0; target && row < height; ++row)
               for (int64_t column = 0; column < width;
                    column += LOOP_ALIGNMENT / row::elementBytes)
                 e.prefetchForWrite(
                     e.advance(target->from(e, top, left).data, row * target->rowStride + column));
             Values sums = multiply(lhs.from(e, top, zero), rhs.from(e, zero, left), height, width,
                                    depth, ahead);
             const Value *sum = sums.begin();
             for (int64_t row = 0; row < height; ++row)
               for (int64_t column = 0; column < width; column += lanes)
                 epilogue({*sum++, std::min(lanes, width - column), top, left, row, column});
           });
         });
}

} // namespace loop::codegen
