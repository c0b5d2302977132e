#include "compiler/Dialect/Loop/LoopOps.h"

using namespace mlir;

#include "compiler/Dialect/Loop/LoopDialect.cpp.inc"
#include "compiler/Dialect/Loop/LoopEnums.cpp.inc"
#define GET_OP_CLASSES
#include "compiler/Dialect/Loop/LoopOps.cpp.inc"

namespace loop {

void LoopDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "compiler/Dialect/Loop/LoopOps.cpp.inc"
      >();
}

Type bufferType(Type type) {
  auto shaped = cast<ShapedType>(type);
  return MemRefType::get(shaped.getShape(), shaped.getElementType());
}

BufferOp declarationOf(Value buffer) {
  auto next = buffer.getDefiningOp<NextOp>();
  return (next ? next.getBuffer() : buffer).getDefiningOp<BufferOp>();
}

Scope scopeOf(Value buffer) {
  Scope declared = declarationOf(buffer).getScope();
  if (!buffer.getDefiningOp<NextOp>())
    return declared;
  return declared == Scope::State ? Scope::NextState : Scope::NextStateGradient;
}

bool isShared(Value buffer) {
  return scopeOf(buffer) == Scope::Parameter || scopeOf(buffer) == Scope::Shared;
}

StoreOp writerOf(Value buffer) {
  for (Operation *user : buffer.getUsers())
    if (auto store = dyn_cast<StoreOp>(user); store && !store.getAccumulate())
      return store;
  return {};
}

Scope lastingScope(Phase phase) {
  return phase == Phase::Prepare ? Scope::Shared : phase == Phase::Step ? Scope::Tape : Scope::Slot;
}

/// Declarations come before all code.
static Block::iterator endOfDeclarations(RoutineOp routine) {
  Block *body = routine.getBody();
  auto position = body->end();
  while (position != body->begin() && std::prev(position)->getNumRegions() != 0)
    --position;
  return position;
}

Value RoutineOp::addBuffer(Location location, Role role, Scope scope, Type type,
                           const Twine &name) {
  OpBuilder builder(getBody(), endOfDeclarations(*this));
  return BufferOp::create(builder, location, bufferType(type), role, name.str(), scope,
                          IntegerAttr());
}

Value RoutineOp::nextOf(Value buffer) {
  for (Operation *user : buffer.getUsers())
    if (auto next = dyn_cast<NextOp>(user))
      return next;
  OpBuilder builder(getBody(), endOfDeclarations(*this));
  return NextOp::create(builder, buffer.getLoc(), buffer.getType(), buffer);
}

Block *RoutineOp::phase(Phase phase) {
  for (Operation &op : llvm::make_range(endOfDeclarations(*this), getBody()->end()))
    if (auto existing = dyn_cast<PhaseOp>(op); existing && existing.getPhase() == phase)
      return existing.getBody();
  auto builder = OpBuilder::atBlockEnd(getBody());
  return &PhaseOp::create(builder, getLoc(), phase).getRegion().emplaceBlock();
}

void BufferOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getResult(), getName().empty() ? stringifyScope(getScope()) : getName());
}

LogicalResult BufferOp::canonicalize(BufferOp op, PatternRewriter &rewriter) {
  bool unread =
      op.getRole() == Role::Temporary && llvm::all_of(op->getUsers(), llvm::IsaPred<StoreOp>);
  if (!unread && !op->use_empty())
    return failure();
  for (Operation *store : llvm::make_early_inc_range(op->getUsers()))
    rewriter.eraseOp(store);
  rewriter.eraseOp(op);
  return success();
}

LogicalResult NextOp::verify() {
  auto buffer = getBuffer().getDefiningOp<BufferOp>();
  if (!buffer || !llvm::is_contained({Scope::State, Scope::StateGradient}, buffer.getScope()))
    return emitOpError("expects a buffer in scope 'state' or 'state_gradient'");
  return success();
}

LogicalResult IterateOp::verifyRegions() {
  auto yield = getBody()->empty() ? YieldOp() : dyn_cast<YieldOp>(getBody()->back());
  TypeRange types = getResultTypes();
  if (!yield || yield.getOperandTypes() != types || getBody()->getArgumentTypes() != types ||
      getInitials().getTypes() != types ||
      !llvm::equal(getStates().getTypes(), llvm::map_range(types, bufferType)))
    return emitOpError("expects each state to keep one type, from its buffer to 'loop.yield'");
  return success();
}

void LoadOp::build(OpBuilder &builder, OperationState &state, Value buffer) {
  auto type = cast<ShapedType>(buffer.getType());
  build(builder, state, RankedTensorType::get(type.getShape(), type.getElementType()), buffer);
}

} // namespace loop
