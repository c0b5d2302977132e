// Runs single passes on MLIR text, for tests and for debugging.
#include "compiler/Codegen/Passes.h"
#include "compiler/Dialect/Geo/GeoOps.h"
#include "compiler/Dialect/Row/RowOps.h"
#include "compiler/Transforms/Passes.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int main(int argc, char **argv) {
  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  loop::registerTransformsPasses();
  loop::codegen::registerCodegenPasses();

  mlir::DialectRegistry registry;
  registry.insert<loop::LoopDialect, loop::geo::GeoDialect, loop::row::RowDialect>();
  loop::codegen::createGenerateCuda()->getDependentDialects(registry);
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "loop's pass driver", registry));
}
