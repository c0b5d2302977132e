add_library(LoopCli STATIC Common.cpp Inference.cpp)
target_link_libraries(LoopCli PUBLIC LoopRuntime)

find_headers(CLI11 CLI/CLI.hpp)
if(TARGET Loop::CLI11)
  target_sources(LoopCli PRIVATE
    Bench.cpp
    BenchReport.cpp
    CommandLine.cpp
    Data.cpp
    Eval.cpp
    Info.cpp
    Progress.cpp
    Solve.cpp
    Train.cpp
    Validation.cpp)
  target_link_libraries(LoopCli PRIVATE Loop::CLI11 Loop::json)
  set_source_files_properties(CommandLine.cpp PROPERTIES
    COMPILE_DEFINITIONS LOOP_VERSION="${PROJECT_VERSION}")
else()
  message(WARNING "The commands of `loop` are left out: they need CLI11")
  target_sources(LoopCli PRIVATE NoCommandLine.cpp)
endif()

add_executable(loop main.cpp)
target_compile_definitions(loop PRIVATE
  LOOP_PYTHON="${Python_EXECUTABLE}" LOOP_PYTHON_DIR="${LOOP_PYTHON_DIR}")
target_link_libraries(loop PRIVATE LoopCli)
