# Finds the PyTorch of the interpreter LibTorch_PYTHON, from a wheel or from conda. PyTorch's own
# package would do, but that of a CUDA build needs nvcc, and loop compiles no CUDA C++.
#
#   LibTorch::LibTorch     the headers and CPU libraries
#   LibTorch_BUILD         torch.__version__, such as 2.11.0+cu130
#   LibTorch_CUDA          the major version of its CUDA, if it has one
#   LibTorch_SITE          the folder that holds the Python package
#   LibTorch_INCLUDE_DIR, LibTorch_LIBRARY_DIR
include(FindPackageHandleStandardArgs)

# pip's build isolation hides the user's packages by environment variables, which -E ignores.
foreach(isolation "" -E)
  execute_process(
    COMMAND ${LibTorch_PYTHON} ${isolation} -c
            "import importlib.util; print(*importlib.util.find_spec('torch').submodule_search_locations)"
    OUTPUT_VARIABLE _package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(_package)
    break()
  endif()
endforeach()

if(EXISTS "${_package}/version.py")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${_package}/version.py)
  file(READ ${_package}/version.py _facts)
  string(REGEX MATCH "\n__version__ = '(([0-9.]*[0-9])[^']*)'" _ "${_facts}")
  set(LibTorch_BUILD ${CMAKE_MATCH_1})
  set(LibTorch_VERSION ${CMAKE_MATCH_2})
  string(REGEX MATCH "\ncuda[^=]*= '([0-9]+)" _ "${_facts}")
  set(LibTorch_CUDA ${CMAKE_MATCH_1})
  cmake_path(GET _package PARENT_PATH LibTorch_SITE)

  # Conda keeps the libraries and headers in its prefix, and only links in the package.
  file(REAL_PATH ${_package}/lib/libc10.so _c10)
  cmake_path(GET _c10 PARENT_PATH LibTorch_LIBRARY_DIR)
  find_path(LibTorch_INCLUDE_DIR ATen/ATen.h PATHS ${_package}/include ${LibTorch_LIBRARY_DIR}/../include
            NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
endif()

find_package_handle_standard_args(LibTorch
  REQUIRED_VARS LibTorch_INCLUDE_DIR
  VERSION_VAR LibTorch_VERSION
  REASON_FAILURE_MESSAGE "loop uses the PyTorch that ${LibTorch_PYTHON} imports, and never installs \
one: install PyTorch first. If that is the wrong interpreter, give pip --no-build-isolation, or \
CMake -DPython_EXECUTABLE.")

if(LibTorch_FOUND AND NOT TARGET LibTorch::LibTorch)
  add_library(LibTorch::LibTorch INTERFACE IMPORTED)
  target_compile_features(LibTorch::LibTorch INTERFACE cxx_std_20)
  target_include_directories(LibTorch::LibTorch INTERFACE
    ${LibTorch_INCLUDE_DIR} ${LibTorch_INCLUDE_DIR}/torch/csrc/api/include)
  target_link_libraries(LibTorch::LibTorch INTERFACE
    ${LibTorch_LIBRARY_DIR}/libtorch_cpu.so ${LibTorch_LIBRARY_DIR}/libc10.so)
endif()
