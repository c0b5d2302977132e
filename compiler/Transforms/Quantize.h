// Rows of floats as words of narrower numbers, for `row.packed_matmul`.
#pragma once

#include "compiler/Dialect/Row/Expr.h"

namespace loop {

struct PackedRows {
  mlir::Value words;
  /// Only for bytes, with one number for each row: what 1 stands for, and of weights, what the
  /// inputs' bias adds to a product.
  mlir::Value scale, excess;
};

/// Word j of a row holds elements j, j + width / perWord and so on. A product does not mind the
/// order, as long as both of its operands have the same.
PackedRows packInputs(row::Expr rows, int64_t perWord);
PackedRows packWeights(row::Expr rows, int64_t perWord);

} // namespace loop
