target_sources(LoopRuntime PRIVATE Call.cpp Run.cpp Solver.cpp)
target_include_directories(LoopRuntime PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

# The installed form of the runtime, for programs that use <loop/Solver.h>.
add_library(libloop SHARED $<TARGET_OBJECTS:LoopRuntime>)
set_target_properties(libloop PROPERTIES
  EXPORT_NAME loop
  OUTPUT_NAME loop
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(libloop PUBLIC LibTorch::LibTorch PRIVATE LoopRuntime)
