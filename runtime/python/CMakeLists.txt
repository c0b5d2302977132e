find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_library(TORCH_PYTHON_LIBRARY torch_python REQUIRED HINTS ${TORCH_INSTALL_PREFIX}/lib)

set(package ${PROJECT_BINARY_DIR}/python/looplang)
pybind11_add_module(looplang_runtime NO_EXTRAS Module.cpp)
set_target_properties(looplang_runtime PROPERTIES
  OUTPUT_NAME _runtime
  LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(looplang_runtime PRIVATE LoopRuntime ${TORCH_PYTHON_LIBRARY})

foreach(file __init__.py _runtime.pyi)
  configure_file(looplang/${file} ${package}/${file} COPYONLY)
endforeach()
