#include "compiler/Codegen/Cuda/Threads.h"

#include "compiler/Codegen/Cuda/Layout.h"
#include "compiler/Codegen/KernelFunction.h"
#include "compiler/Codegen/VectorDialects.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace loop::codegen {

static Value integer(Emitter &e, int32_t value) { return e.constant(e.getI32IntegerAttr(value)); }

template <typename Register>
static Value readRegister(Emitter &e, int64_t count) {
  auto range = LLVM::ConstantRangeAttr::get(e.getContext(), 32, 0, count);
  return arith::ExtUIOp::create(e, e.getI64Type(), Register::create(e, e.getI32Type(), range));
}

Value threadIndex(Emitter &e, int64_t count) { return readRegister<NVVM::ThreadIdXOp>(e, count); }
Value blockIndex(Emitter &e, int64_t count) { return readRegister<NVVM::BlockIdXOp>(e, count); }
Value slotIndex(Emitter &e) { return readRegister<NVVM::BlockIdYOp>(e, UINT16_MAX); }

Value addSharedMemory(Emitter &e, const Twine &name, int64_t count) {
  return addGlobal(e, name, count, {}, NVVM::kSharedMemorySpace);
}

void awaitBlock(Emitter &e) { NVVM::Barrier0Op::create(e); }

Value combineInWarp(Emitter &e, row::Reduction kind, Value vector, int64_t lanes) {
  for (int32_t distance = lanes / 2; distance > 0; distance /= 2) {
    Value other = NVVM::ShflOp::create(
        e, e.getF32Type(), integer(e, -1), vector::ExtractOp::create(e, vector, 0),
        integer(e, distance), integer(e, warpSize - 1), NVVM::ShflKind::bfly, UnitAttr());
    vector = e.combine(kind, vector, e.splat(other, 1));
  }
  return vector;
}

void combineAtomically(Emitter &e, row::Reduction kind, Value address, Value number) {
  auto update = [&](LLVM::AtomicBinOp operation, Value operand) {
    LLVM::AtomicRMWOp::create(e, operation, address, operand, LLVM::AtomicOrdering::monotonic);
  };
  if (kind == row::Reduction::Sum)
    return update(LLVM::AtomicBinOp::fadd, number);

  // A GPU has no atomic maximum of floats, and a compare-and-swap loop would wait for memory. But
  // positive floats are ordered as their bits are, with NaN on top, and negative ones in reverse.
  Value isNan = arith::CmpFOp::create(e, arith::CmpFPredicate::UNO, number, number);
  Value bits = arith::SelectOp::create(e, isNan, integer(e, INT32_MAX),
                                       arith::BitcastOp::create(e, e.getI32Type(), number));
  auto hasSign = [&](arith::CmpIPredicate test) {
    return arith::CmpIOp::create(e, test, bits, integer(e, 0));
  };
  e.when(hasSign(arith::CmpIPredicate::sge), [&] { update(LLVM::AtomicBinOp::max, bits); });
  e.when(hasSign(arith::CmpIPredicate::slt), [&] { update(LLVM::AtomicBinOp::umin, bits); });
}

} // namespace loop::codegen
