find_package(CLI11 REQUIRED)
find_package(indicators REQUIRED)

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
target_link_libraries(loop PRIVATE
  LoopRuntime CLI11::CLI11 indicators::indicators nlohmann_json::nlohmann_json)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS LOOP_VERSION="${PROJECT_VERSION}")
