#include "abi/library.h"
#include "compiler/Dialect/Row/Shape.h"
#include "compiler/Transforms/Passes.h"

#include <map>

using namespace mlir;

namespace loop {
#define GEN_PASS_DEF_PLANMEMORY
#include "compiler/Transforms/Passes.h.inc"

namespace {

class Arena {
public:
  /// Takes the lowest gap that fits, which is the likeliest to be in cache.
  void place(BufferOp buffer) {
    int64_t size = llvm::alignTo(row::bytesOf(buffer), LOOP_ALIGNMENT), offset = 0;
    for (auto [begin, end] : taken) {
      if (begin - offset >= size)
        break;
      offset = end;
    }
    taken[offset] = offset + size;
    buffer.setOffset(offset);
  }

  void release(BufferOp buffer) { taken.erase(*buffer.getOffset()); }

private:
  std::map<int64_t, int64_t> taken;
};

bool isScratch(BufferOp buffer) {
  return buffer.getScope() == Scope::Scratch || buffer.getScope() == Scope::SharedScratch;
}

/// A kernel's outputs are placed before its inputs are released, so they never overlap.
void planScratch(PhaseOp phase) {
  DenseMap<Value, Operation *> lastUser;
  for (Operation &command : *phase.getBody())
    for (Value buffer : command.getOperands())
      lastUser[buffer] = &command;

  Arena arena;
  for (Operation &command : *phase.getBody()) {
    auto scratch =
        llvm::make_filter_range(llvm::map_range(command.getOperands(), declarationOf), isScratch);
    for (BufferOp buffer : scratch)
      if (!buffer.getOffset())
        arena.place(buffer);
    for (BufferOp buffer : scratch)
      if (lastUser[buffer] == &command)
        arena.release(buffer);
  }
}

struct PlanMemory : impl::PlanMemoryBase<PlanMemory> {
  void runOnOperation() override {
    DenseMap<Scope, Arena> arenas;
    for (BufferOp buffer : getOperation().getOps<BufferOp>())
      if (!isScratch(buffer) && buffer.getScope() != Scope::Parameter)
        arenas[buffer.getScope()].place(buffer);
    for (PhaseOp phase : getOperation().getOps<PhaseOp>())
      planScratch(phase);
  }
};

} // namespace
} // namespace loop
