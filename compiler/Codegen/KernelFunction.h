// The function that a kernel becomes, on either target.
#pragma once

#include "compiler/Codegen/Emitter.h"

#include "mlir/IR/BuiltinOps.h"

namespace loop::codegen {

/// Generated functions go in a nested module, which leaves the kernels and routines for the plan.
constexpr llvm::StringLiteral codeModuleName = "code";
mlir::ModuleOp addCodeModule(mlir::ModuleOp module);

/// A dictionary on a lowered kernel, with the integers that the runtime needs to launch it.
constexpr llvm::StringLiteral launchAttrName = "loop.launch";
void setLaunch(row::KernelOp kernel, llvm::ArrayRef<std::pair<llvm::StringRef, int64_t>> entries);

/// Adds an `llvm.func` that only returns, and gives its entry block.
mlir::Block *addFunction(mlir::ModuleOp code, row::KernelOp kernel, mlir::TypeRange arguments);

/// Adds floats before the function being emitted, and gives their address. They are constant if
/// they have `contents`.
Value addGlobal(Emitter &e, const llvm::Twine &name, int64_t count,
                mlir::DenseElementsAttr contents, unsigned addressSpace);

/// Where a kernel's values lie in memory.
class KernelMemory {
public:
  /// `buffer` gives the address of each of the kernel's buffers. Tables become globals.
  KernelMemory(Emitter &e, row::KernelOp kernel, llvm::function_ref<Value(unsigned)> buffer,
               unsigned tableAddressSpace = 0);

  /// Of an argument or a constant.
  Value input(Value root) const { return inputs.at(root); }
  Value output(unsigned position) const { return outputs[position]; }

private:
  llvm::DenseMap<Value, Value> inputs;
  Values outputs;
};

inline unsigned bufferCount(row::KernelOp kernel) {
  return kernel.getBody()->getNumArguments() + kernel.getOutputs().size();
}

} // namespace loop::codegen
