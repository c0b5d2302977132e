target_sources(LoopRuntime PRIVATE
  SudokuTask.cpp
  Task.cpp
  TrainingStream.cpp)
