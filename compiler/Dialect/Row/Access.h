// A chain of views, collapsed into the arithmetic that addresses it.
#pragma once

#include "compiler/Dialect/Row/RowOps.h"

namespace loop::row {

/// Element i of a value is element `offset + sum(i[axis] * stride)` of the dense `root`, or zero if
/// some index falls outside its axis's bounds.
struct Access {
  struct Axis {
    int64_t size, stride;
    int64_t begin, end;
    bool isBounded() const { return begin > 0 || end < size; }
  };

  mlir::Value root;
  int64_t offset = 0;
  llvm::SmallVector<Axis, 4> axes;

  /// Of a value that is in memory itself.
  static Access dense(mlir::Value root);
  /// Through the views that define `value`. None if strides cannot express one of its reshapes.
  static std::optional<Access> of(mlir::Value value);

  /// As seen from each row of a kernel's domain: those axes, then the width.
  Access over(ShapeRef domain) const;

  bool isBounded() const;
  bool hasContiguousRows() const;
};

} // namespace loop::row
