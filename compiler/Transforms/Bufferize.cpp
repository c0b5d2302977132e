// Before:                                   After:
//   %x = loop.load %in                        row.kernel @row_0 accumulates [false] { ... }
//   %y = row.fused %x { ... }                 ...
//   loop.store %y, %out                       loop.launch @row_0(%in, %out)
#include "compiler/Transforms/KernelKind.h"
#include "compiler/Transforms/Passes.h"

#include "mlir/IR/BuiltinOps.h"

using namespace mlir;

namespace loop {
#define GEN_PASS_DEF_BUFFERIZE
#include "compiler/Transforms/Passes.h.inc"

namespace {

/// The module's kernels, each once.
class KernelTable {
public:
  explicit KernelTable(ModuleOp module) : builder(OpBuilder::atBlockBegin(module.getBody())) {}

  /// May take the body of `fused`.
  row::KernelOp intern(row::FusedOp fused, ArrayRef<bool> accumulates, ArrayRef<bool> privateSums) {
    auto privateAttr = llvm::is_contained(privateSums, true)
                           ? builder.getDenseBoolArrayAttr(privateSums)
                           : DenseBoolArrayAttr();
    StringRef kind = kernelKind(*fused.getBody());
    llvm::hash_code hash = llvm::hash_value(kind);
    for (Operation &op : *fused.getBody())
      hash = llvm::hash_combine(
          hash, OperationEquivalence::computeHash(&op, OperationEquivalence::ignoreHashValue,
                                                  OperationEquivalence::ignoreHashValue,
                                                  OperationEquivalence::IgnoreLocations));
    auto &candidates = kernels[hash];
    for (row::KernelOp kernel : candidates)
      if (kernel.getAccumulates() == accumulates && kernel.getPrivateSumsAttr() == privateAttr &&
          OperationEquivalence::isRegionEquivalentTo(&kernel.getRegion(), &fused.getRegion(),
                                                     OperationEquivalence::IgnoreLocations))
        return kernel;

    auto kernel = row::KernelOp::create(
        builder, fused.getLoc(), (kind + "_" + Twine(count++)).str(), accumulates, privateAttr);
    kernel.getRegion().takeBody(fused.getRegion());
    return candidates.emplace_back(kernel);
  }

private:
  OpBuilder builder;
  DenseMap<llvm::hash_code, SmallVector<row::KernelOp, 1>> kernels;
  int count = 0;
};

void bufferize(PhaseOp phase, KernelTable &kernels) {
  RoutineOp routine = phase.getParentOp();
  DenseMap<Value, Value> buffers;
  DenseSet<Value> accumulated;
  for (LoadOp load : phase.getOps<LoadOp>())
    buffers[load] = load.getBuffer();
  for (StoreOp store : phase.getOps<StoreOp>()) {
    Value value = row::rootOf(store.getValue());
    buffers[value] = store.getBuffer();
    if (store.getAccumulate())
      accumulated.insert(value);
  }

  for (auto fused : phase.getOps<row::FusedOp>()) {
    ImplicitLocOpBuilder builder(fused.getLoc(), fused);
    auto operands = llvm::map_to_vector(fused.getInputs(), [&](Value v) { return buffers.at(v); });
    SmallVector<bool> accumulates, privateSums;
    for (auto [result, yielded] :
         llvm::zip_equal(fused.getResults(), fused.getBody()->getTerminator()->getOperands())) {
      Value &buffer = buffers[result];
      if (!buffer)
        buffer = routine.addBuffer(fused.getLoc(), Role::Temporary,
                                   phase.isShared() ? Scope::SharedScratch : Scope::Scratch,
                                   result.getType());
      operands.push_back(buffer);
      accumulates.push_back(accumulated.contains(result));
      privateSums.push_back(accumulates.back() && scopeOf(buffer) == Scope::SlotGradient);
      if (auto combiner = row::combinerAcrossRows(yielded); combiner && !accumulates.back())
        FillOp::create(builder, buffer, APFloat(row::identityOf(*combiner)));
    }
    LaunchOp::create(builder, kernels.intern(fused, accumulates, privateSums).getSymName(),
                     operands, fused.getBlockedAttr());
  }

  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*phase.getBody())))
    if (!isa<LaunchOp, FillOp>(op))
      op.erase();
}

struct Bufferize : impl::BufferizeBase<Bufferize> {
  void runOnOperation() override {
    KernelTable kernels(getOperation());
    for (RoutineOp routine : getOperation().getOps<RoutineOp>())
      for (PhaseOp phase : routine.getOps<PhaseOp>())
        bufferize(phase, kernels);
  }
};

} // namespace
} // namespace loop
