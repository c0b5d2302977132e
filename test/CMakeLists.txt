find_package(GTest REQUIRED)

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
  add_test(NAME python COMMAND pytest --quiet WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()
