#ifndef LOOP_CODEGEN_PASSES_TD
#define LOOP_CODEGEN_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar vectorDialects = [
  "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect",
  "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];

def GenerateCpu : Pass<"row-generate-cpu", "::mlir::ModuleOp"> {
  let summary = "Generates a function of vector code for each kernel";
  let description = [{
    The functions go in a nested module, `@code`, and each kernel is given its number of tiles and
    the size of its workspace.
  }];
  let options = [
    Option<"lanes", "lanes", "int64_t", "8", "Floats in a vector register">,
    Option<"registers", "registers", "int64_t", "16", "Vector registers">,
  ];
  let dependentDialects = vectorDialects;
}

def GenerateCuda : Pass<"row-generate-cuda", "::mlir::ModuleOp"> {
  let summary = "Generates a CUDA kernel for each kernel of row work";
  let description = [{
    A warp takes a row, several narrow ones or part of a very wide one, with 16-byte accesses
    wherever the shapes allow. The functions go in a nested module, `@code`, and each kernel is
    given its grid. Contractions are left for vendor libraries.
  }];
  let dependentDialects = vectorDialects # ["::mlir::NVVM::NVVMDialect"];
}

def LowerToLlvm : Pass<"loop-lower-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Lowers generated functions to the LLVM dialect";
  let description = [{
    Transcendental functions become polynomials, the same on both targets, so generated code needs
    neither libm nor libdevice.
  }];
  let dependentDialects = vectorDialects # ["::mlir::cf::ControlFlowDialect"];
}

#endif
