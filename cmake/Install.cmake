# What `cmake --install` puts in a prefix. The wheel and the conda package have the same layout.
include(CMakePackageConfigHelpers)

if(LOOP_COMPILER)
  install(TARGETS loopc)
  install(DIRECTORY editors examples stdlib DESTINATION share/loop PATTERN __pycache__ EXCLUDE)
endif()

set(cmake_package lib/cmake/loop)
if(LOOP_RUNTIME)
  if(SKBUILD)
    set(python_package ${SKBUILD_PLATLIB_DIR}/looplang) # pip writes `loop`, as a script.
  else()
    set(python_package ${LOOP_PYTHON_DIR}/looplang)
    install(TARGETS loop)
  endif()
  install(TARGETS looplang_runtime DESTINATION ${python_package})
  install(DIRECTORY runtime/python/looplang/ DESTINATION ${python_package}
          PATTERN __pycache__ EXCLUDE)
  install(FILES ${PROJECT_BINARY_DIR}/python/looplang/torch-version.txt
          DESTINATION ${python_package})
  install(TARGETS libloop EXPORT loopTargets DESTINATION lib INCLUDES DESTINATION include)
  install(DIRECTORY runtime/api/loop DESTINATION include)
  install(EXPORT loopTargets NAMESPACE loop:: DESTINATION ${cmake_package})
endif()

configure_file(cmake/loopConfig.cmake.in loopConfig.cmake @ONLY)
write_basic_package_version_file(loopConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES
  cmake/FindLibTorch.cmake
  cmake/LoopCompile.cmake
  ${PROJECT_BINARY_DIR}/loopConfig.cmake
  ${PROJECT_BINARY_DIR}/loopConfigVersion.cmake
  DESTINATION ${cmake_package})
