// From a checked program to a library, or to one of the stages on the way.
#pragma once

#include "lang/Program.h"

#include "llvm/Support/Error.h"

namespace loop {

/// In the order in which they come to exist. From `Nvvm` on, CUDA is involved.
enum class Emit {
  Checked,
  Imported,
  Hoisted,
  Differentiated,
  Fused,
  Planned,
  Vector,
  Llvm,
  Assembly,
  Nvvm,
  Ptx,
  Plan,
  Library,
};

struct CompileOptions {
  Emit emit = Emit::Library;
  std::string output = "-";
  std::string cpu; ///< Empty for the host.
  bool fuse = true;
  bool report = false; ///< Describe the CPU's kernels on standard output.
};

llvm::Error compile(const lang::Program &program, const CompileOptions &options);

} // namespace loop
