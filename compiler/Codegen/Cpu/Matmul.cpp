#include "compiler/Codegen/Cpu/Product.h"
#include "compiler/Dialect/Row/Access.h"

namespace loop::codegen {

/// A larger gradient has left the cache since the last iteration added to it.
constexpr int64_t cachedGradientBytes = 256 << 10;

int64_t emitMatmul(CpuKernel &kernel, row::MatmulOp op) {
  Emitter &e = kernel.e;
  auto lastTwoAxes = [&](const row::Access &access) {
    auto axes = llvm::ArrayRef(access.axes).take_back(2);
    return Matrix{e.advance(kernel.memory.input(access.root), access.offset), axes[0].stride,
                  axes[1].stride};
  };
  row::Access panels = *row::Access::of(op.getRhs());
  Matrix lhs = lastTwoAxes(*row::Access::of(op.getLhs())), firstPanel = lastTwoAxes(panels);
  int64_t width = row::widthOf(op.getRhs()), columns = row::widthOf(op);

  bool isFar = kernel.op.getAccumulates().front() && row::bytesOf(op) > cachedGradientBytes;
  Product product(kernel, row::shapeOf(op)[0], width);
  e.loop(kernel.begin, kernel.end, [&](Value index) {
    auto [panel, tile] = e.divide(index, product.tileCount());
    Matrix rhs = firstPanel, result{e.advance(kernel.memory.output(0), panel, width), columns};
    rhs.data = e.advance(rhs.data, panel, panels.axes.front().stride);
    product.emitTile(
        tile, lhs, rhs, e.index(row::widthOf(op.getLhs())),
        [&](const Piece &piece) {
          if (kernel.op.getAccumulates().front())
            piece.addTo(e, result);
          else
            piece.storeIn(e, result, piece.vector);
        },
        isFar ? &result : nullptr);
  });
  return columns / width * product.tileCount();
}

} // namespace loop::codegen
