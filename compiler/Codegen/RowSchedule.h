// The order in which either back end evaluates a kernel of row work.
//
// A value of width 1 is a *scalar* of its row; any other is *wide*. A reduction along the row has
// to end before its result is used, so a kernel runs in stages: scalar work, then sweeps along the
// row that feed the next stage's scalars and write results. A retraction has two:
//
//   stage 0: sweep for n = dot(x, x)       stage 1: r = rsqrt(n); sweep to write r * x
#pragma once

#include "compiler/Dialect/Row/RowOps.h"

#include "llvm/ADT/SetVector.h"

namespace loop::codegen {

/// Comes from memory or from a position, and not from other values of the row.
bool isLeaf(mlir::Value value);

/// How a `row.dot` or `row.reduce` along wide rows combines them; none for any other value.
std::optional<row::Reduction> combinerAlongRow(mlir::Value value);

/// What `value` is computed from, within its row.
llvm::SmallVector<mlir::Value, 3> inputsInRow(mlir::Value value);

struct Sweep {
  int64_t width;
  llvm::SmallVector<mlir::Value> computed; ///< Wide values that no earlier sweep needed, in order.
  llvm::SmallVector<mlir::Value> reductions; ///< Scalars that are ready afterwards.
  llvm::SmallVector<unsigned> outputs;       ///< Positions among the kernel's outputs.
};

struct Stage {
  llvm::SmallVector<mlir::Value> scalars; ///< Computed ones, in order.
  llvm::SmallVector<Sweep, 1> sweeps;
};

struct RowSchedule {
  explicit RowSchedule(row::KernelOp kernel);

  row::Shape domain;
  std::vector<Stage> stages;
  /// Wide values that one sweep computes and a later one reads.
  llvm::SetVector<mlir::Value> kept;
  /// Written after the last stage.
  llvm::SmallVector<unsigned> scalarOutputs;
};

} // namespace loop::codegen
