cmake_minimum_required(VERSION 3.25)
project(loop VERSION 0.2.0 LANGUAGES C CXX)

set(LOOP_COMPILER ON CACHE STRING "Build the compiler (needs ANTLR and MLIR): ON, OFF or AUTO")
option(LOOP_RUNTIME "Build the runtime (needs PyTorch)" ON)
option(LOOP_TESTS "Build the tests" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra)

# Binaries find their dependencies where they were linked, and need nothing of the build tree.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

# Headers are named from the root: "lang/Program.h". Generated ones mirror that in the build tree.
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR})

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
set(LOOP_LLVM_VERSION 21.1)

if(LOOP_RUNTIME)
  find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module)
  set(LOOP_PYTHON_DIR lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages
      CACHE STRING "Where the Python package is installed, from the prefix")
  set(LibTorch_PYTHON ${Python_EXECUTABLE})
  find_package(LibTorch 2.11 REQUIRED)
  # The other dependencies may be beside PyTorch or Python, in a prefix that is not activated.
  cmake_path(SET torch_prefix NORMALIZE ${LibTorch_INCLUDE_DIR}/..)
  cmake_path(SET python_prefix NORMALIZE ${Python_EXECUTABLE}/../..)
  list(PREPEND CMAKE_PREFIX_PATH ${torch_prefix})
  list(APPEND CMAKE_PREFIX_PATH ${python_prefix})
endif()
if(LOOP_COMPILER STREQUAL AUTO)
  include(DetectCompiler)
endif()

if(LOOP_COMPILER)
  add_subdirectory(lang)
  add_subdirectory(compiler)
endif()
if(LOOP_RUNTIME)
  add_subdirectory(runtime)
endif()
if(LOOP_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()

include(Install)

if(LOOP_COMPILER AND LOOP_RUNTIME)
  add_custom_target(tools DEPENDS loopc loop libloop looplang_runtime)
endif()
