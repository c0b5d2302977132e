#include "compiler/Driver/Pipeline.h"

#include "compiler/Codegen/Passes.h"
#include "compiler/Transforms/Passes.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace loop {

static void addStage(PassManager &passes, Stage stage, const PipelineOptions &options) {
  auto add = [&](std::unique_ptr<Pass> pass) { passes.addNestedPass<RoutineOp>(std::move(pass)); };
  auto cleanUp = [&] {
    add(createCSEPass());
    add(createCanonicalizerPass());
    add(createCSEPass());
  };

  switch (stage) {
  case Stage::Imported:
    break;

  case Stage::Hoisted:
    // Geometry is expanded first, so that its invariant parts are hoisted too.
    cleanUp();
    if (options.fuse)
      add(createSimplifyGeometry());
    add(createExpandGeometry());
    add(createExpandVjp());
    cleanUp();
    add(createTrimRows());
    cleanUp();
    add(createHoist());
    cleanUp();
    break;

  case Stage::Differentiated:
    // Everything that makes code fast comes later, so the backward phases get it as well.
    add(createDifferentiate({/*tapeOperands=*/!options.unit}));
    cleanUp();
    if (options.fuse) {
      add(createCollapseSpans());
      cleanUp();
    }
    break;

  case Stage::Fused:
    add(options.unit ? createPackWeights({options.unit->lanes, options.unit->tileVectors(),
                                          options.unit->perWord})
                     : createFreezeHalted());
    if (options.narrow)
      add(createNarrowContractions());
    cleanUp();
    add(createFuse({options.fuse}));
    break;

  case Stage::Planned:
    passes.addPass(createBufferize());
    add(createPlanMemory());
    break;

  case Stage::Generated:
    passes.addPass(options.unit
                       ? codegen::createGenerateCpu({options.unit->lanes, options.unit->registers})
                       : codegen::createGenerateCuda());
    break;
  }
}

LogicalResult runPipeline(ModuleOp module, Stage from, Stage to, const PipelineOptions &options) {
  PassManager passes(module.getContext());
  for (Stage stage : llvm::enum_seq_inclusive(from, to, llvm::force_iteration_on_noniterable_enum))
    if (stage != from)
      addStage(passes, stage, options);
  return passes.run(module);
}

} // namespace loop
