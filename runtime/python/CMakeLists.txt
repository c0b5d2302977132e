find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
# The version that PyTorch was built with, which its wheels carry.
find_path(pybind11_INCLUDE_DIR pybind11/pybind11.h PATHS ${TORCH_INSTALL_PREFIX}/include NO_DEFAULT_PATH)
find_headers(pybind11 pybind11/pybind11.h)
find_library(TORCH_PYTHON_LIBRARY torch_python REQUIRED HINTS ${TORCH_INSTALL_PREFIX}/lib)

set(package ${PROJECT_BINARY_DIR}/python/looplang)
Python_add_library(looplang_runtime MODULE WITH_SOABI Module.cpp SolverBindings.cpp)
set_target_properties(looplang_runtime PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  OUTPUT_NAME _runtime
  LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(looplang_runtime PRIVATE LoopCli Loop::pybind11 ${TORCH_PYTHON_LIBRARY})

foreach(file __init__.py __main__.py _runtime.pyi compiler.py result.py solver.py tracing.py distributed.py importer.py released.py)
  configure_file(looplang/${file} ${package}/${file} COPYONLY)
endforeach()
