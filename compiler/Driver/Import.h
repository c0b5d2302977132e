#pragma once

#include "lang/Program.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace loop {

/// A `loop.routine` for each routine of a checked program.
mlir::OwningOpRef<mlir::ModuleOp> importProgram(const lang::Program &program,
                                                mlir::MLIRContext &context);

} // namespace loop
