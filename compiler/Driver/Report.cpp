#include "compiler/Driver/Report.h"

#include "compiler/Dialect/Loop/LoopOps.h"
#include "compiler/Driver/KernelSummary.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace loop {

void printReport(ModuleOp module, raw_ostream &out) {
  SymbolTable kernels(module);
  for (RoutineOp routine : module.getOps<RoutineOp>())
    for (PhaseOp phase : routine.getOps<PhaseOp>()) {
      auto launches = llvm::to_vector(phase.getOps<LaunchOp>());
      out << llvm::formatv("{0}.{1}: {2} kernels\n", routine.getSymName(),
                           stringifyPhase(phase.getPhase()), launches.size());
      for (LaunchOp launch : launches) {
        auto kernel = kernels.lookup<row::KernelOp>(launch.getKernel());
        out << llvm::formatv("  {0,-14} {1,12:N} bytes  {2}\n", kernel.getSymName(),
                             bytesMoved(kernel), llvm::join(sourceLines(kernel), " "));
        if (ArrayAttr blocked = launch.getBlockedAttr())
          for (StringRef reason : blocked.getAsValueRange<StringAttr>())
            out << "    not fused with what it reads: " << reason << '\n';
      }
    }
}

} // namespace loop
