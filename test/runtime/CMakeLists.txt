add_library(toy_library MODULE ToyLibrary.cpp)
target_link_libraries(toy_library PRIVATE Loop::json)
add_library(future_library MODULE FutureLibrary.c)

add_executable(runtime_test CheckpointTest.cpp SolveTest.cpp TaskTest.cpp TrainingTest.cpp)
target_link_libraries(runtime_test PRIVATE LoopRuntime GTest::gmock GTest::gtest_main)
target_compile_definitions(runtime_test PRIVATE
  TOY_LIBRARY="$<TARGET_FILE:toy_library>"
  FUTURE_LIBRARY="$<TARGET_FILE:future_library>")
add_dependencies(runtime_test toy_library future_library)
add_test(NAME runtime COMMAND runtime_test)
