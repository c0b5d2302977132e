target_sources(LoopRuntime PRIVATE
  ArcBuilt.cpp
  ArcTask.cpp
  ArcVoting.cpp
  ArrayBinding.cpp
  ArrayTask.cpp
  BuiltSet.cpp
  MappedData.cpp
  MazeTask.cpp
  Notation.cpp
  Overlap.cpp
  ProsqaTask.cpp
  Sample.cpp
  SudokuTask.cpp
  Task.cpp
  TokenTask.cpp
  TrainingStream.cpp)
