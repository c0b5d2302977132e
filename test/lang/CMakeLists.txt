# The front end again, under ASan and UBSan. One unoptimised unit keeps this build short, and the
# generated files come from LoopLang as they are.
get_target_property(sources LoopLang SOURCES)
list(FILTER sources EXCLUDE REGEX /)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/lang/)
add_fuzzer(source check_sanitized CheckFiles.cpp ${sources})
set_target_properties(check_sanitized PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# ANTLR's headers undefine EOF.
set_source_files_properties(${PROJECT_SOURCE_DIR}/lang/Parser.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(check_sanitized SYSTEM PRIVATE ${ANTLR4_INCLUDE})
target_link_libraries(check_sanitized PRIVATE LoopLang)
add_dependencies(check_sanitized LoopLang)
