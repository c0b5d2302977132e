# Tests link this with each program's kernels. Compiling it here puts it under the build's warnings
# and the linter.
add_library(SimulatedWarp OBJECT Warp.cpp)
