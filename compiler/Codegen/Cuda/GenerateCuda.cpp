#include "compiler/Codegen/Cuda/Rows.h"
#include "compiler/Codegen/Cuda/Threads.h"
#include "compiler/Codegen/Passes.h"
#include "compiler/Codegen/VectorDialects.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace loop::codegen {
#define GEN_PASS_DEF_GENERATECUDA
#include "compiler/Codegen/Passes.h.inc"

namespace {

void generate(ModuleOp code, row::KernelOp kernel) {
  Builder types(kernel);
  Type pointer = LLVM::LLVMPointerType::get(kernel.getContext(), NVVM::kGlobalMemorySpace);
  SmallVector<Type> arguments;
  for (unsigned left = bufferCount(kernel); left > 0; --left)
    arguments.append({pointer, types.getI64Type()});
  Block *entry = addFunction(code, kernel, arguments);

  Emitter e(entry, /*aligned=*/true);
  Value slot = slotIndex(e);
  auto buffer = [&](unsigned position) -> Value {
    Value bytes = arith::MulIOp::create(e, slot, entry->getArgument(2 * position + 1));
    return LLVM::GEPOp::create(e, pointer, e.getI8Type(), entry->getArgument(2 * position), bytes);
  };
  KernelMemory memory(e, kernel, buffer, NVVM::kGlobalMemorySpace);
  Layout layout = emitCudaRows(e, kernel, memory);
  setLaunch(kernel, {{"blocks", layout.blocks}, {"threads", layout.threads}});

  Operation *function = entry->getParentOp();
  function->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(), types.getUnitAttr());
  // Without these, ptxas spills registers to fit more blocks on a multiprocessor.
  function->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(),
                    types.getDenseI32ArrayAttr(layout.threads));
  function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(), types.getI32IntegerAttr(1));
}

struct GenerateCuda : impl::GenerateCudaBase<GenerateCuda> {
  void runOnOperation() override {
    ModuleOp code = addCodeModule(getOperation());
    for (auto kernel : getOperation().getOps<row::KernelOp>())
      if (!kernel.getContraction())
        generate(code, kernel);
  }
};

} // namespace
} // namespace loop::codegen
