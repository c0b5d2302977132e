// A CPU kernel while it is being generated, and the generators.
#pragma once

#include "abi/library.h"
#include "compiler/Codegen/Cpu/VectorUnit.h"
#include "compiler/Codegen/KernelFunction.h"

namespace loop::codegen {

struct CpuKernel {
  Emitter &e;
  row::KernelOp op;
  const KernelMemory &memory;
  VectorUnit unit;
  /// The arguments of a `LoopCpuKernel`.
  Value workspace, begin, end;
  int64_t workspaceBytes = 0;

  /// Sets aside floats in the thread's workspace.
  Value allocate(int64_t count) {
    Value address = e.advance(workspace, workspaceBytes / row::elementBytes);
    workspaceBytes += llvm::alignTo(count * row::elementBytes, LOOP_ALIGNMENT);
    return address;
  }
};

/// Each emits the code for tiles `begin` to `end`, and returns how many tiles there are.
int64_t emitRows(CpuKernel &kernel);
int64_t emitMatmul(CpuKernel &kernel, row::MatmulOp op);
int64_t emitMatmul(CpuKernel &kernel, row::PackedMatmulOp op);
int64_t emitAttention(CpuKernel &kernel, row::AttentionOp op);
int64_t emitAttention(CpuKernel &kernel, row::AttentionBackwardOp op);

} // namespace loop::codegen
