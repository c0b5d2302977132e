find_package(GTest REQUIRED)

# Builds a program under ASan and UBSan, for the test that runs tools/fuzz_KIND.py on it.
function(add_fuzzer kind program)
  add_executable(${program} ${ARGN})
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(${program} PRIVATE ${sanitizers} -O0 -g1)
  target_compile_definitions(${program} PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_options(${program} PRIVATE ${sanitizers})
  add_test(NAME fuzz-${kind} COMMAND python -m tools.fuzz_${kind} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(fuzz-${kind} PROPERTIES
                       ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endfunction()

if(LOOP_COMPILER)
  add_subdirectory(compiler)
  add_subdirectory(lang)
  add_test(NAME lit COMMAND lit --succinct --verbose --param build=${PROJECT_BINARY_DIR}
                            ${CMAKE_CURRENT_SOURCE_DIR})
endif()

if(LOOP_RUNTIME)
  add_subdirectory(data)
  add_subdirectory(runtime)
endif()

if(LOOP_COMPILER AND LOOP_RUNTIME)
  add_subdirectory(simulator)
  # A file's tests share libraries and may be large, so they stay in one process.
  add_test(NAME python COMMAND pytest --quiet --numprocesses auto --maxprocesses 4 --dist loadfile
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  # Idle threads would otherwise spin on cores that the other processes need.
  set_tests_properties(python PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
endif()
