#include "compiler/Transforms/Taping.h"

#include "compiler/Dialect/Row/RowOps.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace loop {
namespace {

/// A residual stream is the sum of every branch so far, and would be rebuilt from them all. So what
/// a norm or a contraction reads is saved once it would take more values of its own size than this
/// to compute.
constexpr size_t maxSources = 3;

/// Whether `test` holds for an op that reads `value`, as it is or through views.
bool hasReader(Value value, function_ref<bool(Operation *)> test) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    if (row::isView(user) || isa<row::SurrogateOp, row::WithGradientOp>(user))
      return hasReader(user->getResult(0), test);
    return test(user);
  });
}

/// A maximum finds its element again by equality, which the same sum, rounded in another kernel,
/// might miss.
bool isMaximum(Operation *op) {
  auto reduce = dyn_cast<row::ReduceOp>(op);
  return reduce && reduce.getKind() == row::Reduction::Max;
}

bool isCostly(Value value) {
  Operation *op = value.getDefiningOp();
  // Attention's noise is as large as the weights that it is careful not to keep.
  if (isa<row::DrawOp>(op) && llvm::any_of(value.getUses(), row::isMaskOrNoise))
    return false;
  return row::isContraction(op) || isa<row::DotOp, row::ReduceOp, row::DrawOp>(op) ||
         (row::isRowWork(op) && hasReader(value, isMaximum));
}

} // namespace

DenseSet<Value> findWorthSaving(Block &phase, bool operands) {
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
      bool isOperand = hasReader(result, row::isContraction);
      bool endsLongChain = (feedsNorm || isOperand) && own.size() > maxSources;
      if (isCostly(result) || (row::isRowWork(&op) && (endsLongChain || (isOperand && operands))))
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
