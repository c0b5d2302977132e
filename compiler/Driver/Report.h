#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace loop {

/// For `loopc --report`: each kernel of each phase of a planned module, with the memory that it
/// moves, its source lines, and what kept it from fusing further.
void printReport(mlir::ModuleOp module, llvm::raw_ostream &out);

} // namespace loop
