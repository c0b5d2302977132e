# Writes OUTPUT, which defines the table in Stdlib.h from the .loop sources in FILES.
set(entries "")
foreach(path IN LISTS FILES)
  get_filename_component(name ${path} NAME_WE)
  file(READ ${path} text)
  string(APPEND entries "    {\"${name}\", R\"loop_source(${text})loop_source\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"lang/Stdlib.h\"

std::span<const loop::lang::StdlibFile> loop::lang::stdlibFiles() {
  static const StdlibFile files[] = {
${entries}  };
  return files;
}
")
