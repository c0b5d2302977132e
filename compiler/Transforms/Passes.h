#pragma once

#include "compiler/Dialect/Loop/LoopOps.h"

#include "mlir/Pass/Pass.h"

namespace loop {
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/Transforms/Passes.h.inc"
} // namespace loop
