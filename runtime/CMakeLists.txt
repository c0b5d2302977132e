find_package(OpenMP REQUIRED COMPONENTS CXX)
# Named outright, as CMake would drop it if the environment is a folder of the checkout.
list(APPEND CMAKE_INSTALL_RPATH ${LibTorch_LIBRARY_DIR})

# Makes the target Loop::NAME from a header alone, so that a prefix needs no CMake package for it.
function(find_headers name header)
  find_path(${name}_INCLUDE_DIR ${header} ${ARGN})
  if(${name}_INCLUDE_DIR)
    add_library(Loop::${name} INTERFACE IMPORTED GLOBAL)
    target_include_directories(Loop::${name} INTERFACE ${${name}_INCLUDE_DIR})
  endif()
endfunction()

# The system's, or else the copy that pip fetches for the build.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /nlohmann_json/include OUTPUT_VARIABLE json_wheels)
find_headers(json nlohmann/json.hpp REQUIRED PATHS ${json_wheels})
# PyTorch's prefix is searched first, so this is its version. Two must not meet.
find_headers(fmt fmt/format.h REQUIRED)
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
  eval/Relay.cpp
  eval/Scorecard.cpp
  exec/Backward.cpp
  exec/Bindings.cpp
  exec/Executor.cpp
  exec/Memory.cpp
  exec/Slot.cpp
  exec/Table.cpp
  exec/Team.cpp
  exec/Threads.cpp
  gpu/Attention.cpp
  gpu/Batch.cpp
  gpu/Commands.cpp
  gpu/Spares.cpp
  gpu/VendorCalls.cpp
  model/Model.cpp
  model/Settings.cpp
  model/Tensors.cpp
  peers/Peers.cpp
  plan/Library.cpp
  plan/Plan.cpp
  solve/Check.cpp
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
  PUBLIC LoopData LibTorch::LibTorch Loop::fmt
  PRIVATE OpenMP::OpenMP_CXX Loop::json ${CMAKE_DL_LIBS})

add_subdirectory(device) # First, as it adds to the RPATH.
add_subdirectory(api)
add_subdirectory(task)
add_subdirectory(cli)
add_subdirectory(python)
