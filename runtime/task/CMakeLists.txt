target_sources(LoopRuntime PRIVATE
  ArrayBinding.cpp
  ArrayTask.cpp
  BuiltSet.cpp
  MappedData.cpp
  MazeTask.cpp
  Notation.cpp
  SudokuTask.cpp
  Task.cpp
  TokenTask.cpp
  TrainingStream.cpp)
