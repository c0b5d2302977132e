add_executable(data_test MazeTest.cpp PuzzleFileTest.cpp SharedPuzzlesTest.cpp StoredArrayTest.cpp
  SudokuTest.cpp)
target_link_libraries(data_test PRIVATE LoopData GTest::gmock GTest::gtest_main)
target_compile_definitions(data_test PRIVATE SHARED_DIR="${PROJECT_SOURCE_DIR}/../shared")
add_test(NAME data COMMAND data_test)
