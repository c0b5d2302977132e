#include "compiler/Codegen/Cpu/Product.h"
#include "compiler/Dialect/Row/Access.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace loop::codegen {

/// Larger weights, or their gradient, have left the cache since the last iteration used them.
constexpr int64_t cachedBytes = 256 << 10;

/// Makes a finished piece of the product into the result. `column` is where its panel starts.
using Finish = function_ref<Value(const Piece &, Value column)>;

static Matrix matrixOf(CpuKernel &kernel, Value operand) {
  row::Access access = *row::Access::of(operand);
  auto axes = ArrayRef(access.axes).take_back(2);
  return {kernel.e.advance(kernel.memory.input(access.root), access.offset), axes[0].stride,
          axes[1].stride};
}

static int64_t emitTiles(CpuKernel &kernel, Operation *op, MultiplyAdd multiplyAdd, Finish finish) {
  Emitter &e = kernel.e;
  Value left = op->getOperand(0), panels = op->getOperand(1), whole = op->getResult(0);
  Matrix lhs = matrixOf(kernel, left), firstPanel = matrixOf(kernel, panels);
  int64_t width = row::widthOf(panels), columns = row::widthOf(whole);

  Product product(kernel, row::shapeOf(whole)[0], width, multiplyAdd);
  int64_t bands = product.bandCount(), blocks = columns / width * product.blockCount();
  int64_t panelSize = row::countOf(row::shapeOf(panels).take_back(2));
  bool accumulates = kernel.op.getAccumulates().front();
  bool farResult = accumulates && row::bytesOf(whole) > cachedBytes;
  bool farWeights = row::shapeOf(panels).size() == 3 && row::bytesOf(panels) > cachedBytes;

  auto emitTile = [&](Value place, Value band) {
    auto [panel, block] = e.divide(place, product.blockCount());
    Value column = e.times(panel, width);
    Matrix rhs = firstPanel, result{e.advance(kernel.memory.output(0), column), columns};
    rhs.data = e.advance(rhs.data, panel, panelSize);
    Product::Ahead ahead{farResult ? &result : nullptr, {}, llvm::divideCeilSigned(width, bands)};
    if (farWeights) // Between them, a panel's tiles fetch the next panel.
      ahead.stream =
          e.advance(e.advance(rhs.data, panelSize), band, ahead.streamStride * row::widthOf(left));
    auto store = [&](const Piece &piece) {
      if (accumulates)
        piece.addTo(e, result);
      else
        piece.storeIn(e, result, finish(piece, column));
    };
    product.emitTile(block, band, lhs, rhs, e.index(row::widthOf(left)), store, ahead);
  };

  // Threads that share the kernel take rows, which they are likely to have just written.
  if (row::bytesOf(panels) <= cachedBytes && !farResult && bands > 1) {
    e.loop(blocks, [&](Value block) {
      e.loop(kernel.begin, kernel.end, [&](Value band) { emitTile(block, band); });
    });
    return bands;
  }
  // Otherwise what is far is walked in the order in which it lies.
  bool across = farResult && row::bytesOf(panels) <= 2 * cachedBytes;
  e.loop(kernel.begin, kernel.end, [&](Value tile) {
    auto [outer, inner] = e.divide(tile, across ? blocks : bands);
    across ? emitTile(inner, outer) : emitTile(outer, inner);
  });
  return blocks * bands;
}

static Value asItIs(const Piece &piece, Value /*column*/) { return piece.vector; }

int64_t emitMatmul(CpuKernel &kernel, row::MatmulOp op) {
  return emitTiles(kernel, op, multiplyAddFloats, asItIs);
}

/// Calls an instruction that takes a sum, and then two vectors of another type.
static Value callDotProduct(Emitter &e, StringRef name, Type sumType, Type factorType,
                            ValueRange operands) {
  auto as = [&](Type type, Value value) { return e.createOrFold<LLVM::BitcastOp>(type, value); };
  auto call = LLVM::CallIntrinsicOp::create(
      e, sumType, e.getStringAttr(name),
      {as(sumType, operands[0]), as(factorType, operands[1]), as(factorType, operands[2])});
  return as(operands[0].getType(), call.getResult(0));
}

static Value multiplyAddHalves(Emitter &e, Value left, Value right, Value sum) {
  return callDotProduct(e, "llvm.x86.avx512bf16.dpbf16ps.512", sum.getType(),
                        VectorType::get(32, e.getBF16Type()), {sum, left, right});
}

static Value multiplyAddBytes(Emitter &e, Value left, Value right, Value sum) {
  return callDotProduct(e, "llvm.x86.avx512.vpdpbusd.512", e.words(16), e.words(16),
                        {sum, left, right});
}

int64_t emitMatmul(CpuKernel &kernel, row::PackedMatmulOp op) {
  if (op.getScaling().empty())
    return emitTiles(kernel, op, multiplyAddHalves, asItIs);
  Emitter &e = kernel.e;
  auto scaling = llvm::map_to_vector(op.getScaling(), [&](Value v) { return matrixOf(kernel, v); });
  return emitTiles(kernel, op, multiplyAddBytes, [&](const Piece &piece, Value column) {
    int64_t lanes = Emitter::lanesOf(piece.vector);
    auto ofColumns = [&](const Matrix &numbers) {
      return piece.loadFrom(e, {e.advance(numbers.data, column), 0});
    };
    Value ofRow = e.load(e.advance(e.advance(scaling[0].data, piece.tileRow), piece.row), 1);
    Value sum = arith::SIToFPOp::create(e, e.floats(lanes),
                                        arith::BitcastOp::create(e, e.words(lanes), piece.vector));
    Value scale = e.apply(row::Function::Mul, {e.splat(ofRow, lanes), ofColumns(scaling[1])});
    return e.apply(row::Function::Mul,
                   {e.apply(row::Function::Sub, {sum, ofColumns(scaling[2])}), scale});
  });
}

} // namespace loop::codegen
