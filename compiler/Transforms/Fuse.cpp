// Before:                          After:
//   %n = row.dot %x, %x              %y = row.fused %x {
//   %r = row.map rsqrt %n              ... the three ops ...
//   %y = row.map mul %r, %x          }
//   %z = row.matmul %y, %w           %z = row.fused %y, %w { row.matmul ... }
#include "compiler/Dialect/Geo/GeoOps.h"
#include "compiler/Dialect/Row/Access.h"
#include "compiler/Dialect/Row/Expr.h"
#include "compiler/Transforms/Grouping.h"
#include "compiler/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace loop {
#define GEN_PASS_DEF_FUSE
#include "compiler/Transforms/Passes.h.inc"

namespace {

/// What is stored as bf16 stays so, for the contraction that may read it.
void readFromCopy(OpOperand &operand) {
  Value value = operand.get();
  ImplicitLocOpBuilder builder(value.getLoc(), operand.getOwner());
  if (row::isNarrow(row::rootOf(value)) && !isa<StoreOp>(operand.getOwner()))
    operand.set(row::Expr(builder, value).narrow().widen());
  else
    operand.set(row::CopyOp::create(builder, value.getType(), value));
}

/// What both a generated contraction and a vendor's can read in place.
bool suitsContraction(OpOperand &operand) {
  row::Access access = *row::Access::of(operand.get());
  bool transposed = isa<row::MatmulOp>(operand.getOwner()) && access.axes.front().stride == 1;
  return !access.isBounded() && !access.root.getDefiningOp<row::ConstantOp>() &&
         (access.hasContiguousRows() || transposed);
}

/// Whether a kernel can compute the stored value straight into the buffer.
bool writesInPlace(StoreOp store, DenseSet<Value> &placed) {
  Value value = store.getValue();
  bool unshared = value.hasOneUse();
  while (auto reshape = value.getDefiningOp<row::ReshapeOp>()) {
    value = reshape.getInput();
    unshared &= value.hasOneUse();
  }
  Operation *writer = value.getDefiningOp();
  if (store.getAccumulate())
    return unshared && row::combinerAcrossRows(value) != row::Reduction::Max &&
           (isa<row::MatmulOp>(writer) || (row::isRowWork(writer) && !isa<row::DrawOp>(writer)));
  return (row::isRowWork(writer) || row::isContraction(writer)) && placed.insert(value).second;
}

/// Adds copies until every view can be addressed and every store has a kernel to write it.
void insertCopies(Block &phase) {
  DenseSet<Value> placed;
  for (Operation &op : phase) {
    if (row::isView(&op) && !row::Access::of(op.getResult(0)))
      readFromCopy(op.getOpOperand(0));
    if (row::isContraction(&op))
      for (OpOperand &operand : op.getOpOperands())
        if (!suitsContraction(operand))
          readFromCopy(operand);
  }
  for (StoreOp store : phase.getOps<StoreOp>())
    if (!writesInPlace(store, placed))
      readFromCopy(store.getValueMutable());
}

/// Builds the `row.fused` of one group. `outer` maps the values of earlier groups to their results.
class Outliner {
public:
  Outliner(OpBuilder &phase, IRMapping &outer) : phase(phase), outer(outer) {}

  void outline(const Group &group) {
    DenseSet<Operation *> members(group.ops.begin(), group.ops.end());
    SmallVector<Value> outputs;
    for (Operation *op : group.ops) {
      copyIn(op);
      for (Value result : op->getResults())
        if (row::isContraction(op) ||
            llvm::any_of(result.getUsers(), [&](auto *user) { return !members.contains(user); }))
          outputs.push_back(result);
    }
    if (outputs.empty())
      return;

    Location location = group.ops.back()->getLoc();
    row::YieldOp::create(inside, location,
                         llvm::map_to_vector(outputs, [&](Value v) { return inner.lookup(v); }));
    auto fused = row::FusedOp::create(
        phase, location, ValueRange(outputs).getTypes(), inputs,
        group.blocked.empty() ? ArrayAttr() : phase.getStrArrayAttr(group.blocked.getArrayRef()));
    fused.getRegion().push_back(body.release());
    outer.map(outputs, fused.getResults());
  }

private:
  /// Copies `op` into the body, after the views and constants that it reads.
  void copyIn(Operation *op) {
    for (Value operand : op->getOperands()) {
      if (inner.contains(operand))
        continue;
      Operation *source = operand.getDefiningOp();
      if (row::isView(source) || isa<row::ConstantOp>(source)) {
        copyIn(source);
        continue;
      }
      inputs.push_back(outer.lookupOrDefault(operand));
      inner.map(operand, body->addArgument(operand.getType(), operand.getLoc()));
    }
    inside.clone(*op, inner);
  }

  OpBuilder &phase;
  IRMapping &outer;
  IRMapping inner;
  SmallVector<Value> inputs;
  std::unique_ptr<Block> body = std::make_unique<Block>();
  OpBuilder inside = [this] {
    OpBuilder builder(phase.getContext());
    builder.setInsertionPointToEnd(body.get());
    return builder;
  }();
};

void cloneWithReshapes(OpBuilder &builder, Operation *op, IRMapping &mapping) {
  if (auto reshape = op->getOperand(0).getDefiningOp<row::ReshapeOp>())
    cloneWithReshapes(builder, reshape, mapping);
  builder.clone(*op, mapping);
}

/// Marks all the work that fusion puts in geodesic kernels, so that a fused and an unfused library
/// count the same work under that name.
void spreadGeodesicMark(Block &phase) {
  auto isMarked = [](Operation *op) { return geo::isGeodesic(op->getLoc()); };
  for (const Group &group : groupOps(phase, /*join=*/true))
    if (llvm::any_of(group.ops, isMarked))
      for (Operation *op : group.ops)
        op->setLoc(geo::markGeodesic(op->getLoc()));
}

struct Fuse : impl::FuseBase<Fuse> {
  using FuseBase::FuseBase;

  void runOnOperation() override {
    for (PhaseOp phase : getOperation().getOps<PhaseOp>()) {
      Block &block = *phase.getBody();
      insertCopies(block);
      if (!join)
        spreadGeodesicMark(block);
      auto old = llvm::to_vector(llvm::make_pointer_range(block));

      auto builder = OpBuilder::atBlockEnd(&block);
      IRMapping results;
      for (const Group &group : groupOps(block, join && !getOperation().getUnfused()))
        Outliner(builder, results).outline(group);
      for (Operation *store : llvm::make_filter_range(old, llvm::IsaPred<StoreOp>))
        cloneWithReshapes(builder, store, results);

      for (Operation *op : llvm::reverse(old))
        if (op->use_empty())
          op->erase();
    }
  }
};

} // namespace
} // namespace loop
