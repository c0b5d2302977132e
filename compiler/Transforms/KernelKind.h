#pragma once

#include "compiler/Dialect/Geo/GeoOps.h"
#include "compiler/Dialect/Row/RowOps.h"

namespace loop {

/// How the plan, reports and benchmarks class the kernel with this body.
inline llvm::StringRef kernelKind(mlir::Block &body) {
  for (mlir::Operation &op : body) {
    if (row::isContraction(&op))
      return row::isMatmul(&op) ? "matmul" : "attention";
    if (llvm::isa<row::DrawOp>(op))
      return "draw";
    if (row::isRowWork(&op) && geo::isGeodesic(op.getLoc()))
      return "geodesic";
  }
  return "row";
}

} // namespace loop
