add_executable(loop
  Bench.cpp
  BenchReport.cpp
  Common.cpp
  Data.cpp
  Info.cpp
  Progress.cpp
  Solve.cpp
  Train.cpp
  main.cpp)
target_link_libraries(loop PRIVATE LoopRuntime Loop::CLI11 Loop::indicators Loop::json)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS LOOP_VERSION="${PROJECT_VERSION}")
