// The vocabulary of static shapes: a tensor is a domain of rows, each of some width.
#pragma once

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/ValueRange.h"

#include <numeric>

namespace loop::row {

using Shape = llvm::SmallVector<int64_t, 4>;
using ShapeRef = llvm::ArrayRef<int64_t>;

/// Of f32 and of tokens.
constexpr int64_t elementBytes = 4;

inline mlir::ShapedType typeOf(mlir::Value value) {
  return llvm::cast<mlir::ShapedType>(value.getType());
}
inline ShapeRef shapeOf(mlir::Value value) { return typeOf(value).getShape(); }

inline int64_t countOf(ShapeRef shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}
inline bool isNarrow(mlir::Value value) { return typeOf(value).getElementType().isBF16(); }
inline int64_t bytesOf(mlir::Value value) {
  return countOf(shapeOf(value)) * typeOf(value).getElementTypeBitWidth() / 8;
}

/// A scalar is one row of width 1.
inline int64_t widthOf(mlir::Value value) {
  return shapeOf(value).empty() ? 1 : shapeOf(value).back();
}

/// The axes before the last, without any leading ones.
inline ShapeRef domainOf(mlir::Value value) {
  ShapeRef shape = shapeOf(value);
  return shape.drop_back(shape.empty() ? 0 : 1).drop_while([](int64_t size) { return size == 1; });
}

/// `shape` with another last axis.
inline Shape withWidth(ShapeRef shape, int64_t width) {
  Shape result(shape.drop_back(shape.empty() ? 0 : 1));
  result.push_back(width);
  return result;
}

inline bool broadcastsTo(ShapeRef from, ShapeRef to) {
  return from.size() <= to.size() &&
         llvm::equal(from, to.take_back(from.size()),
                     [](int64_t size, int64_t target) { return size == 1 || size == target; });
}

/// The shape that all of `values` broadcast to, if there is one.
inline Shape commonShape(mlir::ValueRange values) {
  Shape common;
  for (mlir::Value value : values) {
    ShapeRef shape = shapeOf(value);
    if (shape.size() > common.size())
      common.insert(common.begin(), shape.size() - common.size(), 1);
    for (auto [target, size] : llvm::zip(llvm::reverse(common), llvm::reverse(shape)))
      target = std::max(target, size);
  }
  return common;
}

} // namespace loop::row
