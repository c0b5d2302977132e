# Each can be changed on the command line: --variant python=3.13
python: ["3.12"]
pytorch: ["2.13"]
c_compiler_version: ["15"]
cxx_compiler_version: ["15"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
