add_library(LoopCli STATIC
  Bench.cpp
  BenchReport.cpp
  CommandLine.cpp
  Common.cpp
  Data.cpp
  Eval.cpp
  Inference.cpp
  Info.cpp
  Progress.cpp
  Solve.cpp
  Train.cpp
  Validation.cpp)
target_link_libraries(LoopCli PUBLIC LoopRuntime PRIVATE Loop::CLI11 Loop::indicators Loop::json)
set_source_files_properties(CommandLine.cpp PROPERTIES
  COMPILE_DEFINITIONS LOOP_VERSION="${PROJECT_VERSION}")

add_executable(loop main.cpp)
target_link_libraries(loop PRIVATE LoopCli)
