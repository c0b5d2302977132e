#include "compiler/Codegen/Cpu/CpuKernel.h"
#include "compiler/Codegen/Passes.h"
#include "compiler/Codegen/VectorDialects.h"
#include "compiler/Dialect/Row/Access.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace loop::codegen {
#define GEN_PASS_DEF_GENERATECPU
#include "compiler/Codegen/Passes.h.inc"

namespace {

int64_t emitBody(CpuKernel &kernel) {
  Operation *contraction = kernel.op.getContraction();
  if (!contraction)
    return emitRows(kernel);
  return llvm::TypeSwitch<Operation *, int64_t>(contraction)
      .Case<row::MatmulOp, row::PackedMatmulOp>([&](auto op) { return emitMatmul(kernel, op); })
      .Case<row::AttentionOp, row::AttentionBackwardOp>(
          [&](auto op) { return emitAttention(kernel, op); });
}

void generate(ModuleOp code, row::KernelOp op, VectorUnit unit) {
  Builder types(op);
  Type pointer = LLVM::LLVMPointerType::get(op.getContext()), index = types.getI64Type();
  Block *entry = addFunction(code, op, {pointer, pointer, index, index});
  cast<LLVM::LLVMFuncOp>(entry->getParentOp())
      .setArgAttr(1, LLVM::LLVMDialect::getNoAliasAttrName(), types.getUnitAttr());

  Emitter e(entry, /*aligned=*/false);
  KernelMemory memory(e, op, [&](unsigned position) {
    Value entryAddress =
        LLVM::GEPOp::create(e, pointer, pointer, entry->getArgument(0), e.index(position));
    return LLVM::LoadOp::create(e, pointer, entryAddress);
  });
  CpuKernel kernel{
      e, op, memory, unit, entry->getArgument(1), entry->getArgument(2), entry->getArgument(3)};
  int64_t tiles = emitBody(kernel);
  setLaunch(op, {{"tiles", tiles}, {"workspace", kernel.workspaceBytes}});
}

struct GenerateCpu : impl::GenerateCpuBase<GenerateCpu> {
  using GenerateCpuBase::GenerateCpuBase;

  void runOnOperation() override {
    ModuleOp code = addCodeModule(getOperation());
    for (auto kernel : getOperation().getOps<row::KernelOp>()) {
      auto matmul = dyn_cast_if_present<row::MatmulOp>(kernel.getContraction());
      if (matmul && !row::Access::of(matmul.getRhs())->hasContiguousRows()) {
        matmul.emitOpError("needs 'loop-pack-weights' to lay out its right operand");
        return signalPassFailure();
      }
      generate(code, kernel, {lanes, registers});
    }
  }
};

} // namespace
} // namespace loop::codegen
