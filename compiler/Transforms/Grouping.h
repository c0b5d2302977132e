// Decides which ops share a kernel.
#pragma once

#include "mlir/IR/Block.h"

#include "llvm/ADT/SetVector.h"

#include <vector>

namespace loop {

struct Group {
  /// Row work on one domain, or one contraction. In the block's order, and without views.
  llvm::SmallVector<mlir::Operation *> ops;
  /// What kept it apart from the kernels that it reads from.
  llvm::SmallSetVector<llvm::StringRef, 2> blocked;
};

/// The kernels of a phase, in an order in which they can run. Without `join`, one for each op.
std::vector<Group> groupOps(mlir::Block &phase, bool join);

} // namespace loop
