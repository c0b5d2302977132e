add_library(LoopData STATIC
  PuzzleFile.cpp
  Sudoku.cpp
  SudokuGenerator.cpp
  SudokuSolver.cpp
  TextRows.cpp)

find_package(fmt REQUIRED)
target_link_libraries(LoopData PRIVATE fmt::fmt)
