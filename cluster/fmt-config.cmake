# A bundle's CMake package for fmt. fmt's own names a shared library, which needs the C++ library
# of the environment that it came from; this one uses the headers alone.
if(NOT TARGET fmt::fmt)
  cmake_path(SET fmt_headers NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../../include")
  add_library(fmt::fmt INTERFACE IMPORTED)
  set_target_properties(fmt::fmt PROPERTIES
    INTERFACE_COMPILE_DEFINITIONS FMT_HEADER_ONLY=1
    INTERFACE_INCLUDE_DIRECTORIES "${fmt_headers}")
endif()
