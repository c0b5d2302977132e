cmake_minimum_required(VERSION 3.25)
project(loop VERSION 0.2.0 LANGUAGES C CXX)

option(LOOP_COMPILER "Build the front end and the compiler (needs ANTLR and MLIR)" ON)
option(LOOP_RUNTIME "Build the runtime (needs LibTorch)" ON)
option(LOOP_TESTS "Build the tests" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra)

# Headers are named from the root: "lang/Program.h". Generated ones mirror that in the build tree.
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR})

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

if(LOOP_COMPILER AND LOOP_RUNTIME)
  add_custom_target(tools DEPENDS loopc loop looplang_runtime)
endif()
