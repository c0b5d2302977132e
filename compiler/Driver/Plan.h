// Writes the JSON that docs/library-format.md describes.
#pragma once

#include "lang/Program.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/JSON.h"

namespace loop {

/// The kernels and routines of a module for which code has been generated.
llvm::json::Object describeTarget(mlir::ModuleOp module);

/// What is the same on every target. No pass has run on `imported`.
llvm::json::Object describeProgram(const lang::Program &program, mlir::ModuleOp imported);

} // namespace loop
