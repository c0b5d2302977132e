find_package(Torch 2.11 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# Makes the target Loop::NAME from a header alone, so that a prefix needs no CMake package for it.
function(find_headers name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED ${ARGN})
  add_library(Loop::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(Loop::${name} INTERFACE ${${name}_INCLUDE_DIR})
endfunction()

find_headers(CLI11 CLI/CLI.hpp)
find_headers(indicators indicators/progress_bar.hpp)
find_headers(json nlohmann/json.hpp)
# PyTorch has its own copy of fmt, and two versions must not meet.
find_path(fmt_INCLUDE_DIR fmt/format.h PATHS ${TORCH_INSTALL_PREFIX}/include NO_DEFAULT_PATH)
find_headers(fmt fmt/format.h)
find_library(fmt_LIBRARY fmt PATHS ${fmt_INCLUDE_DIR}/../lib NO_DEFAULT_PATH)
if(fmt_LIBRARY)
  target_link_libraries(Loop::fmt INTERFACE ${fmt_LIBRARY})
else()
  target_compile_definitions(Loop::fmt INTERFACE FMT_HEADER_ONLY)
endif()

add_subdirectory(data)

add_library(LoopRuntime STATIC
  checkpoint/Checkpoint.cpp
  checkpoint/Format.cpp
  checkpoint/Recipe.cpp
  checkpoint/RunFolder.cpp
  checkpoint/Safetensors.cpp
  checkpoint/Weights.cpp
  device/Placement.cpp
  device/Simulator.cpp
  eval/Evaluation.cpp
  eval/Prediction.cpp
  eval/PredictionFolder.cpp
  eval/Scorecard.cpp
  exec/Backward.cpp
  exec/Bindings.cpp
  exec/Executor.cpp
  exec/Memory.cpp
  exec/Slot.cpp
  exec/Table.cpp
  exec/Team.cpp
  exec/Threads.cpp
  gpu/Batch.cpp
  gpu/Commands.cpp
  gpu/VendorCalls.cpp
  model/Model.cpp
  model/Settings.cpp
  model/Tensors.cpp
  peers/Peers.cpp
  plan/Library.cpp
  plan/Plan.cpp
  solve/CpuSlots.cpp
  solve/CpuSolve.cpp
  solve/GpuSlots.cpp
  solve/GpuSolve.cpp
  solve/Lockstep.cpp
  solve/Selection.cpp
  solve/Slots.cpp
  solve/Solve.cpp
  support/Files.cpp
  train/Autograd.cpp
  train/CpuSegment.cpp
  train/GpuSegment.cpp
  train/Node.cpp
  train/Optimizer.cpp
  train/Replay.cpp
  train/RowGradient.cpp
  train/Segment.cpp
  train/Trainer.cpp
  train/UpdateRules.cpp)
target_link_libraries(LoopRuntime
  PUBLIC LoopData torch Loop::fmt
  PRIVATE OpenMP::OpenMP_CXX Loop::json ${CMAKE_DL_LIBS})

if(TARGET torch_cuda)
  target_sources(LoopRuntime PRIVATE device/Cuda.cpp)
else()
  target_sources(LoopRuntime PRIVATE device/NoCuda.cpp)
  if(LOOP_TESTS)
    # Nothing can link it, but the compiler and the linter still check it against the real headers.
    find_headers(cuda cuda_runtime_api.h PATH_SUFFIXES targets/x86_64-linux/include)
    add_library(LoopCudaCheck OBJECT device/Cuda.cpp)
    target_link_libraries(LoopCudaCheck PRIVATE torch Loop::cuda Loop::fmt)
    target_compile_definitions(LoopCudaCheck PRIVATE C10_CUDA_NO_CMAKE_CONFIGURE_FILE)
  endif()
endif()

add_subdirectory(api)
add_subdirectory(task)
add_subdirectory(cli)
add_subdirectory(python)
