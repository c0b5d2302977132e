# PyTorch's prefix is searched first, so this is the version that it was built with.
find_headers(pybind11 pybind11/pybind11.h REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/looplang)
Python_add_library(looplang_runtime MODULE WITH_SOABI AnalysisBindings.cpp Module.cpp SolverBindings.cpp)
set_target_properties(looplang_runtime PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  OUTPUT_NAME _runtime
  LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(looplang_runtime PRIVATE
  LoopCli Loop::pybind11 ${LibTorch_LIBRARY_DIR}/libtorch_python.so)

file(WRITE ${package}/torch-version.txt ${LibTorch_BUILD})
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/looplang looplang/*)
list(FILTER files EXCLUDE REGEX __pycache__)
foreach(file IN LISTS files)
  configure_file(looplang/${file} ${package}/${file} COPYONLY)
endforeach()
