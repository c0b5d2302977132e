// Which values a backward phase reads from the tape, and which it computes again.
#pragma once

#include "mlir/IR/Block.h"
#include "llvm/ADT/DenseSet.h"

namespace loop {

/// With `operands`, all that contractions read is among them.
llvm::DenseSet<mlir::Value> findWorthSaving(mlir::Block &phase, bool operands);

} // namespace loop
