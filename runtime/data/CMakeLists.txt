find_package(Iconv REQUIRED)

add_library(LoopData STATIC
  BoardText.cpp
  PuzzleFile.cpp
  Sudoku.cpp
  SudokuGenerator.cpp
  SudokuSolver.cpp
  TextRows.cpp)
target_link_libraries(LoopData PRIVATE Loop::fmt Iconv::Iconv)
