# loop_compile(NAME file.loop [SOLVER solver] [CPU cpu] [SIZES name=value...])
#
# Makes the target NAME, which builds NAME.so in the current binary folder with LOOPC_EXECUTABLE.
function(loop_compile name source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "SOLVER;CPU" "SIZES")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR
      "usage: loop_compile(NAME file.loop [SOLVER solver] [CPU cpu] [SIZES name=value...])")
  endif()
  if(NOT LOOPC_EXECUTABLE)
    message(FATAL_ERROR "loop was installed without its compiler; name one with -DLOOPC_EXECUTABLE")
  endif()

  cmake_path(ABSOLUTE_PATH source NORMALIZE)
  set(library ${CMAKE_CURRENT_BINARY_DIR}/${name}.so)
  list(TRANSFORM arg_SIZES PREPEND -D OUTPUT_VARIABLE flags)
  if(DEFINED arg_SOLVER)
    list(APPEND flags --solver=${arg_SOLVER})
  endif()
  if(DEFINED arg_CPU)
    list(APPEND flags --cpu=${arg_CPU})
  endif()
  add_custom_command(
    OUTPUT ${library}
    COMMAND ${LOOPC_EXECUTABLE} ${source} ${flags} -o ${library} --depfile ${library}.d
    DEPENDS ${LOOPC_EXECUTABLE} ${source}
    DEPFILE ${library}.d
    COMMENT "Compiling the solver ${name}.so"
    VERBATIM)
  add_custom_target(${name} ALL DEPENDS ${library})
endfunction()
