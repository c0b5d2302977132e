#pragma once

#include "compiler/Dialect/Row/Shape.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "compiler/Dialect/Row/RowDialect.h.inc"
#include "compiler/Dialect/Row/RowEnums.h.inc"
#define GET_OP_CLASSES
#include "compiler/Dialect/Row/RowOps.h.inc"

namespace loop::row {

unsigned arityOf(Function function);

/// These take a null op, as the producer of a block argument is.
inline bool isView(mlir::Operation *op) {
  return llvm::isa_and_present<ReshapeOp, TransposeOp, WindowOp, WidenOp>(op);
}
inline bool isMatmul(mlir::Operation *op) {
  return llvm::isa_and_present<MatmulOp, PackedMatmulOp>(op);
}
inline bool isContraction(mlir::Operation *op) {
  return isMatmul(op) || llvm::isa_and_present<AttentionOp, AttentionBackwardOp>(op);
}
inline bool isRowWork(mlir::Operation *op) {
  return llvm::isa_and_present<MapOp, BroadcastOp, ReduceOp, DotOp, ToFloatOp, CopyOp, NarrowOp,
                               PackOp, GatherOp, ScatterOp, DrawOp>(op);
}

/// The rows that some row work runs over.
llvm::ArrayRef<int64_t> domainOf(mlir::Operation *op);

/// Whether row work addresses this operand by itself, so that it has to be in memory.
bool isAddressed(mlir::OpOperand &operand);

/// Whether this is one of the optional operands of attention, or of its backward op.
bool isMaskOrNoise(mlir::OpOperand &operand);

/// How rows combine in a value that is whole only once every row has run; none for any other.
std::optional<Reduction> combinerAcrossRows(mlir::Value value);

/// The result of combining no elements.
float identityOf(Reduction kind);

/// The number, if `value` is a scalar constant.
std::optional<float> scalarConstant(mlir::Value value);

/// What a chain of views looks at.
mlir::Value rootOf(mlir::Value value);

} // namespace loop::row
