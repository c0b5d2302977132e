add_subdirectory(data)

find_package(Torch REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(LoopRuntime STATIC
  checkpoint/Checkpoint.cpp
  checkpoint/RunFolder.cpp
  checkpoint/Safetensors.cpp
  exec/Executor.cpp
  exec/Memory.cpp
  exec/Slot.cpp
  exec/Table.cpp
  exec/Team.cpp
  exec/Threads.cpp
  model/Model.cpp
  model/Settings.cpp
  model/Tensors.cpp
  plan/Library.cpp
  plan/Plan.cpp
  solve/Slots.cpp
  solve/Solve.cpp
  support/Files.cpp
  task/SudokuTask.cpp
  task/TrainingStream.cpp
  train/Autograd.cpp
  train/Backward.cpp
  train/Optimizer.cpp
  train/Segment.cpp
  train/Trainer.cpp
  train/UpdateRules.cpp)
target_link_libraries(LoopRuntime
  PUBLIC LoopData torch fmt::fmt
  PRIVATE OpenMP::OpenMP_CXX nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
# Square roots vectorise only if they need not set errno.
set_source_files_properties(train/UpdateRules.cpp PROPERTIES COMPILE_OPTIONS -fno-math-errno)

add_subdirectory(cli)
add_subdirectory(python)
