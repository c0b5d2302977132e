#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace loop::geo {

/// The type with one number for each of `rows`.
mlir::Type measureType(mlir::Type rows);

/// Marks the location of an op that geometry expands to. Its derivatives and its kernel inherit the
/// mark, by which reports and benchmarks tell geodesic kernels from others.
mlir::Location markGeodesic(mlir::Location location);
bool isGeodesic(mlir::Location location);

} // namespace loop::geo

#include "compiler/Dialect/Geo/GeoDialect.h.inc"
#define GET_OP_CLASSES
#include "compiler/Dialect/Geo/GeoOps.h.inc"
