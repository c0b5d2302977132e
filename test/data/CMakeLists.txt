add_executable(data_test MazeTest.cpp PuzzleFileTest.cpp SharedPuzzlesTest.cpp StoredArrayTest.cpp
  SudokuTest.cpp)
target_link_libraries(data_test PRIVATE LoopData GTest::gmock GTest::gtest_main)
target_compile_definitions(data_test PRIVATE SHARED_DIR="${PROJECT_SOURCE_DIR}/../shared")
add_test(NAME data COMMAND data_test)

add_executable(arc_prosqa_test ArcTaskTest.cpp ArcTest.cpp ProsqaTaskTest.cpp ProsqaTest.cpp)
target_link_libraries(arc_prosqa_test PRIVATE LoopRuntime GTest::gmock GTest::gtest_main)
target_compile_definitions(arc_prosqa_test PRIVATE SHARED_DIR="${PROJECT_SOURCE_DIR}/../shared")
add_test(NAME arc_prosqa COMMAND arc_prosqa_test)
