#include "compiler/Transforms/Taping.h"

#include "compiler/Dialect/Row/RowOps.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace loop {
namespace {

/// A residual stream is the sum of every branch so far, and would be rebuilt from them all. So what
/// a norm reads is saved once it would take more values of its own size than this to compute.
constexpr size_t maxSources = 3;

/// A contraction's operand is in memory anyway. A maximum finds its element again by equality,
/// which the same sum, rounded in another kernel, might miss.
bool isReadFromTape(Value value) {
  return llvm::any_of(value.getUsers(), [](Operation *user) {
    if (auto reduce = dyn_cast<row::ReduceOp>(user))
      return reduce.getKind() == row::Reduction::Max;
    if (row::isView(user) || isa<row::SurrogateOp, row::WithGradientOp>(user))
      return isReadFromTape(user->getResult(0));
    return row::isContraction(user);
  });
}

bool isCostly(Value value) {
  Operation *op = value.getDefiningOp();
  // Attention's noise is as large as the weights that it is careful not to keep.
  if (isa<row::DrawOp>(op) && llvm::any_of(value.getUses(), row::isMaskOrNoise))
    return false;
  return row::isContraction(op) || isa<row::DotOp, row::ReduceOp, row::DrawOp>(op) ||
         (row::isRowWork(op) && isReadFromTape(value));
}

} // namespace

DenseSet<Value> findWorthSaving(Block &phase) {
  DenseSet<Value> saved;
  DenseMap<Value, llvm::SmallSetVector<Value, maxSources + 1>> sources;
  for (Operation &op : phase) {
    for (Value result : op.getResults()) {
      llvm::SmallSetVector<Value, maxSources + 1> own;
      for (Value operand : op.getOperands())
        if (sources.contains(operand) && row::bytesOf(operand) >= row::bytesOf(result))
          for (Value source : sources.at(operand))
            if (own.size() <= maxSources)
              own.insert(source);
      bool feedsNorm = llvm::any_of(result.getUsers(), llvm::IsaPred<row::DotOp, row::ReduceOp>);
      if (isCostly(result) || (row::isRowWork(&op) && feedsNorm && own.size() > maxSources))
        saved.insert(result);
      if (saved.contains(result) || own.empty()) {
        own.clear();
        own.insert(result);
      }
      sources[result] = std::move(own);
    }
  }
  return saved;
}

} // namespace loop
