// LLVM's part: from generated functions to an object file or PTX.
#pragma once

#include "compiler/Codegen/Cpu/VectorUnit.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Module;
} // namespace llvm

namespace loop {

/// A processor to compile for. Any number of threads may use one.
class Machine {
public:
  /// By LLVM's name for it, or the host if that is empty.
  static llvm::Expected<Machine> cpu(llvm::StringRef name, int64_t perWord = 1);
  /// PTX for sm_80, which every later GPU also runs.
  static Machine cuda();

  /// For a CPU, x86-64-v3 or x86-64-v4: its code is tuned for one model, but runs on any at its
  /// level.
  const std::string &name() const { return processor; }
  /// None for CUDA.
  std::optional<codegen::VectorUnit> vectorUnit() const { return unit; }

  enum class Output { LlvmIr, Assembly, Object };
  /// Consumes the functions in `code`.
  llvm::Expected<std::string> compile(mlir::ModuleOp code, Output output) const;
  std::string compile(llvm::Module &module, Output output) const;

private:
  std::string triple, processor, features, tuning;
  std::optional<codegen::VectorUnit> unit;
};

/// Before any thread compiles: loads what the passes and the translation to LLVM need.
void prepareContext(mlir::MLIRContext &context);

} // namespace loop
