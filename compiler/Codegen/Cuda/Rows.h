#pragma once

#include "compiler/Codegen/Cuda/Layout.h"
#include "compiler/Codegen/KernelFunction.h"

namespace loop::codegen {

/// Emits one thread's part of a kernel of row work, and gives the launch that it expects.
Layout emitCudaRows(Emitter &e, row::KernelOp kernel, const KernelMemory &memory);

} // namespace loop::codegen
