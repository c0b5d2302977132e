# Tests link this with each program's kernels. Compiling it here puts it under the build's warnings
# and the linter.
add_library(SimulatedWarp OBJECT Warp.cpp)

# The device's tensors. Tests find this beside loopc.
add_library(SimulatedTensors SHARED Fallback.cpp Tensors.cpp)
target_link_libraries(SimulatedTensors PRIVATE LibTorch::LibTorch)
set_target_properties(SimulatedTensors PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
