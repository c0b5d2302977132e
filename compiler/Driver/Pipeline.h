// The order of the passes.
#pragma once

#include "compiler/Codegen/Cpu/VectorUnit.h"

#include "mlir/IR/BuiltinOps.h"

#include <optional>

namespace loop {

/// What has been done to the IR, in order. Up to `Hoisted` all targets share it.
enum class Stage { Imported, Hoisted, Differentiated, Fused, Planned, Generated };

struct PipelineOptions {
  bool fuse = true;
  /// Of the CPU, or none for CUDA.
  std::optional<codegen::VectorUnit> unit;
  /// Contractions on bf16, for CUDA.
  bool narrow = false;
};

/// Takes a module from stage `from` to stage `to`.
mlir::LogicalResult runPipeline(mlir::ModuleOp module, Stage from, Stage to,
                                const PipelineOptions &options);

} // namespace loop
