add_executable(compiler_test RepairAllOnesTest.cpp)
target_link_libraries(compiler_test PRIVATE LoopDriver GTest::gtest_main)
add_test(NAME compiler COMMAND compiler_test)
