# Builds against an installed loop: cmake -S examples/embedding -B out -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(solve_puzzle LANGUAGES CXX)

find_package(loop REQUIRED)
loop_compile(sudoku ../sudoku.loop)

add_executable(solve_puzzle solve_puzzle.cpp)
target_link_libraries(solve_puzzle PRIVATE loop::loop)
add_dependencies(solve_puzzle sudoku)
