# The C++ linters, which `./dev lint` creates on first use. clang-tidy 22 skips system headers, and
# so takes half as long as the version that goes with the build's LLVM. The two cannot share a prefix.
name: loop-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang=22.1
  - clang-tools=22.1
