add_executable(data_test MazeTest.cpp PuzzleFileTest.cpp SharedPuzzlesTest.cpp StoredArrayTest.cpp
  SudokuTest.cpp)
target_link_libraries(data_test PRIVATE LoopData GTest::gmock GTest::gtest_main)
target_compile_definitions(data_test PRIVATE SHARED_DIR="${PROJECT_SOURCE_DIR}/../shared")
add_test(NAME data COMMAND data_test)

add_executable(arc_prosqa_test ArcTaskTest.cpp ArcTest.cpp ProsqaTaskTest.cpp ProsqaTest.cpp)
target_link_libraries(arc_prosqa_test PRIVATE LoopRuntime GTest::gmock GTest::gtest_main)
target_compile_definitions(arc_prosqa_test PRIVATE SHARED_DIR="${PROJECT_SOURCE_DIR}/../shared")
add_test(NAME arc_prosqa COMMAND arc_prosqa_test)

# The readers again, under ASan and UBSan.
get_target_property(sources LoopData SOURCES)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/runtime/data/ REGEX "^[^/]")
add_fuzzer(data read_sanitized ReadFiles.cpp ${sources})
target_link_libraries(read_sanitized PRIVATE $<TARGET_PROPERTY:LoopData,LINK_LIBRARIES>)
