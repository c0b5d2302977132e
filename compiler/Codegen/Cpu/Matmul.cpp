#include "compiler/Codegen/Cpu/Product.h"
#include "compiler/Dialect/Row/Access.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace loop::codegen {

/// A larger gradient has left the cache since the last iteration added to it.
constexpr int64_t cachedGradientBytes = 256 << 10;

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

  bool accumulates = kernel.op.getAccumulates().front();
  bool isFar = accumulates && row::bytesOf(whole) > cachedGradientBytes;
  Product product(kernel, row::shapeOf(whole)[0], width, multiplyAdd);
  e.loop(kernel.begin, kernel.end, [&](Value index) {
    auto [panel, tile] = e.divide(index, product.tileCount());
    Value column = e.times(panel, width);
    Matrix rhs = firstPanel, result{e.advance(kernel.memory.output(0), column), columns};
    rhs.data = e.advance(rhs.data, panel, row::Access::of(panels)->axes.front().stride);
    product.emitTile(
        tile, lhs, rhs, e.index(row::widthOf(left)),
        [&](const Piece &piece) {
          if (accumulates)
            piece.addTo(e, result);
          else
            piece.storeIn(e, result, finish(piece, column));
        },
        isFar ? &result : nullptr);
  });
  return columns / width * product.tileCount();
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
