// Which values a backward phase reads from the tape, and which it computes again.
#pragma once

#include "mlir/IR/Block.h"
#include "llvm/ADT/DenseSet.h"

namespace loop {

llvm::DenseSet<mlir::Value> findWorthSaving(mlir::Block &phase);

} // namespace loop
