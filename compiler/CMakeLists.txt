find_package(MLIR ${LOOP_LLVM_VERSION} REQUIRED CONFIG)
find_package(LLD ${LOOP_LLVM_VERSION} REQUIRED CONFIG)
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include_directories(SYSTEM ${MLIR_INCLUDE_DIRS})

foreach(name Geo Loop Row)
  set(stem Dialect/${name}/${name})
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/Dialect/${name})
  set(LLVM_TARGET_DEFINITIONS ${stem}Ops.td)
  mlir_tablegen(${stem}Dialect.h.inc -gen-dialect-decls)
  mlir_tablegen(${stem}Dialect.cpp.inc -gen-dialect-defs)
  mlir_tablegen(${stem}Ops.h.inc -gen-op-decls)
  mlir_tablegen(${stem}Ops.cpp.inc -gen-op-defs)
  mlir_tablegen(${stem}Enums.h.inc -gen-enum-decls)
  mlir_tablegen(${stem}Enums.cpp.inc -gen-enum-defs)
endforeach()
foreach(group Codegen Transforms)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${group})
  set(LLVM_TARGET_DEFINITIONS ${group}/Passes.td)
  mlir_tablegen(${group}/Passes.h.inc -gen-pass-decls -name ${group})
endforeach()
add_public_tablegen_target(LoopTableGen)

add_library(LoopPasses STATIC
  Codegen/Cpu/Attention.cpp
  Codegen/Cpu/GenerateCpu.cpp
  Codegen/Cpu/Matmul.cpp
  Codegen/Cpu/Product.cpp
  Codegen/Cpu/Rows.cpp
  Codegen/Cuda/GenerateCuda.cpp
  Codegen/Cuda/Layout.cpp
  Codegen/Cuda/Rows.cpp
  Codegen/Cuda/Threads.cpp
  Codegen/Emitter.cpp
  Codegen/Functions.cpp
  Codegen/KernelFunction.cpp
  Codegen/LowerToLlvm.cpp
  Codegen/Random.cpp
  Codegen/RowEmitter.cpp
  Codegen/RowSchedule.cpp
  Dialect/Geo/GeoOps.cpp
  Dialect/Loop/LoopOps.cpp
  Dialect/Row/Access.cpp
  Dialect/Row/Canonicalize.cpp
  Dialect/Row/Expr.cpp
  Dialect/Row/RowOps.cpp
  Transforms/Activity.cpp
  Transforms/Bufferize.cpp
  Transforms/CollapseSpans.cpp
  Transforms/Derivatives.cpp
  Transforms/Differentiate.cpp
  Transforms/ExpandGeometry.cpp
  Transforms/ExpandVjp.cpp
  Transforms/FreezeHalted.cpp
  Transforms/Fuse.cpp
  Transforms/Grouping.cpp
  Transforms/Hoist.cpp
  Transforms/NarrowContractions.cpp
  Transforms/PackWeights.cpp
  Transforms/PlanMemory.cpp
  Transforms/Quantize.cpp
  Transforms/SimplifyGeometry.cpp
  Transforms/Taping.cpp
  Transforms/TrimRows.cpp)
add_dependencies(LoopPasses LoopTableGen)
target_include_directories(LoopPasses SYSTEM PUBLIC ${MLIR_INCLUDE_DIRS})
target_link_libraries(LoopPasses PUBLIC MLIR LLVM)
# The time goes in MLIR and LLVM, which come optimised; this keeps the build short.
target_compile_options(LoopPasses PUBLIC $<$<CONFIG:Release>:-O1>)

add_library(LoopDriver STATIC
  Driver/Compile.cpp
  Driver/Import.cpp
  Driver/KernelSummary.cpp
  Driver/Link.cpp
  Driver/Machine.cpp
  Driver/Pipeline.cpp
  Driver/Plan.cpp
  Driver/RepairAllOnes.cpp
  Driver/Report.cpp)
add_dependencies(LoopDriver LoopTableGen)
target_compile_definitions(LoopDriver PUBLIC LOOP_VERSION="${PROJECT_VERSION}")
target_link_libraries(LoopDriver PUBLIC LoopLang LoopPasses PRIVATE lldELF lldCommon)

add_executable(loopc tools/loopc.cpp)
target_link_libraries(loopc PRIVATE LoopDriver)

add_executable(loop-opt tools/loop-opt.cpp)
target_link_libraries(loop-opt PRIVATE LoopPasses)
