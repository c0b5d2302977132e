target_sources(LoopRuntime PRIVATE Call.cpp Run.cpp Solver.cpp)
target_include_directories(LoopRuntime PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
