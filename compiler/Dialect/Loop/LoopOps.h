#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace loop {
/// The type of a buffer that holds tensors, or matches buffers, of `type`.
mlir::Type bufferType(mlir::Type type);
} // namespace loop

#include "compiler/Dialect/Loop/LoopDialect.h.inc"
#include "compiler/Dialect/Loop/LoopEnums.h.inc"
#define GET_OP_CLASSES
#include "compiler/Dialect/Loop/LoopOps.h.inc"

namespace loop {

/// The declaration of a buffer, seen through `loop.next`.
BufferOp declarationOf(mlir::Value buffer);

Scope scopeOf(mlir::Value buffer);

/// Whether all examples see one copy of a parameter, an option or a result of `prepare`.
bool isShared(mlir::Value buffer);

/// The store that sets a buffer; null if the runtime sets it, or if stores add to it.
StoreOp writerOf(mlir::Value buffer);

/// Where a forward phase leaves a value for later phases.
Scope lastingScope(Phase phase);

} // namespace loop
