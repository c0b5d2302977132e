find_program(ANTLR4 antlr4 REQUIRED)
find_path(ANTLR4_INCLUDE antlr4-runtime.h PATH_SUFFIXES antlr4-runtime REQUIRED)
find_library(ANTLR4_RUNTIME antlr4-runtime REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(
  OUTPUT LoopLexer.cpp LoopLexer.h LoopParser.cpp LoopParser.h
  COMMAND ${ANTLR4} -Dlanguage=Cpp -no-listener -Werror -Xexact-output-dir -package loop::lang
          -o ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/Loop.g4
  DEPENDS Loop.g4)
set_source_files_properties(${generated}/LoopLexer.cpp ${generated}/LoopParser.cpp
                            PROPERTIES COMPILE_OPTIONS -w)

file(GLOB stdlib CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/../stdlib/*.loop)
add_custom_command(
  OUTPUT Stdlib.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${stdlib}" -DOUTPUT=${generated}/Stdlib.cpp
          -P ${CMAKE_CURRENT_SOURCE_DIR}/EmbedStdlib.cmake
  DEPENDS EmbedStdlib.cmake ${stdlib}
  VERBATIM)

add_library(LoopLang STATIC
  Ast.cpp
  Builtins.cpp
  BuiltinsGeometry.cpp
  BuiltinsGradient.cpp
  BuiltinsList.cpp
  BuiltinsMath.cpp
  BuiltinsShape.cpp
  BuiltinsSolver.cpp
  Calls.cpp
  Diagnostic.cpp
  Expressions.cpp
  Flow.cpp
  Frontend.cpp
  Geometry.cpp
  GradientPaths.cpp
  Graph.cpp
  Indexing.cpp
  Layout.cpp
  Loader.cpp
  Loops.cpp
  Names.cpp
  Operators.cpp
  Parser.cpp
  Print.cpp
  Reporter.cpp
  Resume.cpp
  Sizes.cpp
  Solver.cpp
  Source.cpp
  Statements.cpp
  States.cpp
  SyntaxError.cpp
  Training.cpp
  Usage.cpp
  Value.cpp
  Warnings.cpp
  ${generated}/LoopLexer.cpp
  ${generated}/LoopParser.cpp
  ${generated}/Stdlib.cpp)
target_include_directories(LoopLang SYSTEM PRIVATE ${ANTLR4_INCLUDE})
target_link_libraries(LoopLang PRIVATE ${ANTLR4_RUNTIME})
