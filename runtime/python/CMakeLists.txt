# PyTorch's prefix is searched first, so this is the version that it was built with.
find_headers(pybind11 pybind11/pybind11.h REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/looplang)
Python_add_library(looplang_runtime MODULE WITH_SOABI Module.cpp SolverBindings.cpp)
set_target_properties(looplang_runtime PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  OUTPUT_NAME _runtime
  LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(looplang_runtime PRIVATE
  LoopCli Loop::pybind11 ${LibTorch_LIBRARY_DIR}/libtorch_python.so)

file(WRITE ${package}/torch-version.txt ${LibTorch_BUILD})
file(GLOB files CONFIGURE_DEPENDS looplang/*.py looplang/*.pyi looplang/py.typed)
foreach(file IN LISTS files)
  configure_file(${file} ${package}/ COPYONLY)
endforeach()
set_property(TARGET looplang_runtime PROPERTY PACKAGE_FILES ${files} ${package}/torch-version.txt)
