#include "compiler/Transforms/Quantize.h"

using namespace mlir;

namespace loop {

using row::Expr;
using row::Function;
using Parts = SmallVector<Expr, 4>;

/// The CPU multiplies unsigned bytes by signed ones.
constexpr double inputBias = 128, largestByte = 127;

static Parts cut(Expr rows, int64_t count) {
  int64_t width = row::widthOf(rows) / count;
  return llvm::map_to_vector<4>(llvm::seq(count),
                                [&](int64_t part) { return rows.window(1, part * width, width); });
}

/// Along each row, over all the parts.
static Expr reduce(const Parts &parts, row::Reduction kind, function_ref<Expr(Expr)> term) {
  Expr all = term(parts.front());
  for (Expr part : llvm::drop_begin(parts))
    all = all.map(kind == row::Reduction::Sum ? Function::Add : Function::Max, term(part));
  return all.reduce(kind, row::withWidth(all.shape(), 1));
}

/// Brings each row's largest element to the largest byte, and gives the scale that undoes that.
static Expr fitToBytes(Parts &parts) {
  Expr largest =
      reduce(parts, row::Reduction::Max, [](Expr part) { return part.map(Function::Abs); });
  Expr scale = max(largest, 1e-30) * (1 / largestByte), inverse = 1 / scale;
  for (Expr &part : parts)
    part = part * inverse;
  return scale;
}

static Value pack(const Parts &parts) {
  return parts.front().pack(llvm::to_vector_of<Value>(llvm::drop_begin(parts)));
}

PackedRows packInputs(Expr rows, int64_t perWord) {
  Parts parts = cut(rows, perWord);
  if (perWord == 2)
    return {pack(parts), {}, {}};
  Expr scale = fitToBytes(parts);
  for (Expr &part : parts)
    part = part + inputBias;
  return {pack(parts), scale, {}};
}

PackedRows packWeights(Expr rows, int64_t perWord) {
  Parts parts = cut(rows, perWord);
  if (perWord == 2)
    return {pack(parts), {}, {}};
  Expr scale = fitToBytes(parts);
  for (Expr &part : parts)
    part = (part + 0.5).map(Function::Floor);
  return {pack(parts), scale, inputBias * reduce(parts, row::Reduction::Sum, std::identity())};
}

} // namespace loop
