// Which values need a gradient.
#pragma once

#include "compiler/Dialect/Loop/LoopOps.h"

namespace loop {

/// The tensors and declared buffers of a routine that lie on a differentiable path from a parameter
/// or a float input to the loss or a readout, through any number of iterations.
llvm::DenseSet<mlir::Value> findActiveValues(RoutineOp routine);

} // namespace loop
