// Makes the shared object that abi/library.h declares.
#pragma once

#include "compiler/Driver/Machine.h"

#include <string>
#include <vector>

namespace loop {

struct LibraryContents {
  std::string plan, ptx, narrowPtx;
  std::vector<std::string> kernelNames; ///< In the plan's order.
  std::vector<std::string> objects;     ///< Which define those kernels.
};

/// Each replaces `path` in one step, so a failure leaves whatever was there.
llvm::Error writeFile(llvm::StringRef path, llvm::StringRef bytes);
llvm::Error writeLibrary(const LibraryContents &contents, const Machine &cpu, llvm::StringRef path);

} // namespace loop
