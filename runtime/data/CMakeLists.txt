find_package(Iconv REQUIRED)
find_headers(miniz miniz/miniz.h)
find_library(miniz_LIBRARY NAMES miniz libminiz.so.3 REQUIRED)
target_link_libraries(Loop::miniz INTERFACE ${miniz_LIBRARY})

add_library(LoopData STATIC
  Arc.cpp
  ArcAugmentation.cpp
  ArcFile.cpp
  ArcVotes.cpp
  ArrayFiles.cpp
  BoardText.cpp
  JsonFile.cpp
  MappedFile.cpp
  Maze.cpp
  MazeFile.cpp
  MazeGenerator.cpp
  Npy.cpp
  Npz.cpp
  PackedPuzzle.cpp
  Prosqa.cpp
  ProsqaFile.cpp
  ProsqaGenerator.cpp
  PuzzleFile.cpp
  SafetensorsIndex.cpp
  StoredArray.cpp
  Sudoku.cpp
  SudokuGenerator.cpp
  SudokuSolver.cpp
  TableHeader.cpp
  TextRows.cpp)
target_link_libraries(LoopData PRIVATE Loop::fmt Loop::json Loop::miniz Iconv::Iconv)
