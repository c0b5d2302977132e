// From a checked program to a library, or to one of the stages on the way.
#pragma once

#include "lang/Program.h"

#include "llvm/Support/Error.h"

namespace loop {

/// In the order in which they come to exist.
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
  Ptx,
  Plan,
  Library,
};

/// A library holds all of them.
enum class Target { Cpu, Cuda, CudaBf16 };

/// The type in which a CPU multiplies by weights in inference. Its value is how many fill 32 bits.
enum class MatmulType { F32 = 1, Bf16 = 2, Int8 = 4 };

struct CompileOptions {
  Emit emit = Emit::Library;
  /// Whose stage, or report, is printed.
  Target target = Target::Cpu;
  std::string output = "-";
  std::string cpu; ///< Empty for the host.
  bool fuse = true;
  bool report = false; ///< Describe the kernels on standard output.
  MatmulType matmul = MatmulType::F32;
};

llvm::Error compile(const lang::Program &program, const CompileOptions &options);

} // namespace loop
