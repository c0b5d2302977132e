# In a conda prefix GNU's iconv.h hides the C library's, which is all that FindIconv would try.
find_library(gnu_iconv iconv NO_CACHE)
if(gnu_iconv)
  set(Iconv_IS_BUILT_IN FALSE)
endif()
find_package(Iconv REQUIRED GLOBAL)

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
target_link_libraries(LoopData PRIVATE Loop::fmt Loop::json Iconv::Iconv)

find_headers(miniz miniz/miniz.h)
find_library(miniz_LIBRARY NAMES miniz libminiz.so.3)
if(TARGET Loop::miniz AND miniz_LIBRARY)
  target_sources(LoopData PRIVATE Npz.cpp)
  target_link_libraries(LoopData PRIVATE Loop::miniz ${miniz_LIBRARY})
else()
  message(WARNING "The reader of .npz files is left out: it needs miniz")
  target_sources(LoopData PRIVATE NoNpz.cpp)
endif()
