#include "compiler/Codegen/Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace loop::codegen {

Emitter::Emitter(Block *entry, bool aligned)
    : ImplicitLocOpBuilder(UnknownLoc::get(entry->getParentOp()->getContext()),
                           entry->getTerminator()),
      entry(entry), aligned(aligned) {}

Type Emitter::pointer() { return LLVM::LLVMPointerType::get(getContext()); }

Value Emitter::constant(TypedAttr value) {
  Value &cached = constants[value];
  if (!cached) {
    auto top = OpBuilder::atBlockBegin(entry);
    cached = arith::ConstantOp::create(top, getLoc(), value);
  }
  return cached;
}

Value Emitter::number(float value, int64_t lanes) {
  return constant(DenseElementsAttr::get(floats(lanes), value));
}

Value Emitter::word(uint32_t value, int64_t lanes) {
  return constant(DenseElementsAttr::get(words(lanes), value));
}

Value Emitter::steps(Value first, int64_t lanes) {
  Value offsets = constant(getI32VectorAttr(llvm::to_vector(llvm::seq<int32_t>(lanes))));
  return plus(splat(arith::TruncIOp::create(*this, getI32Type(), first), lanes), offsets);
}

Value Emitter::splat(Value value, int64_t lanes) {
  if (!isa<VectorType>(value.getType()))
    return vector::SplatOp::create(*this, VectorType::get(lanes, value.getType()), value);
  return lanesOf(value) == lanes ? value : shuffle(value, value, lanes, [](int64_t) { return 0; });
}

Value Emitter::plus(Value a, Value b) { return createOrFold<arith::AddIOp>(a, b); }
Value Emitter::minus(Value a, Value b) { return createOrFold<arith::SubIOp>(a, b); }
Value Emitter::times(Value a, int64_t factor) {
  return createOrFold<arith::MulIOp>(a, index(factor));
}
Value Emitter::least(Value a, Value b) { return createOrFold<arith::MinSIOp>(a, b); }
Value Emitter::below(Value a, Value b) {
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, a, b);
}

std::pair<Value, Value> Emitter::divide(Value a, int64_t divisor) {
  Value quotient = createOrFold<arith::DivUIOp>(a, index(divisor));
  return {quotient, minus(a, times(quotient, divisor))};
}

Value Emitter::advance(Value address, int64_t count) { return advance(address, index(count)); }

Value Emitter::advance(Value address, Value index, int64_t stride) {
  return element(address, getF32Type(), times(index, stride));
}

Value Emitter::element(Value base, Type stored, Value index) {
  if (isConstantIntValue(index, 0))
    return base;
  return LLVM::GEPOp::create(*this, base.getType(), stored, base, index);
}

unsigned Emitter::alignmentOf(Type vector) const {
  auto type = cast<VectorType>(vector);
  return std::min<int64_t>(
      type.getElementTypeBitWidth() / 8 * (aligned ? type.getNumElements() : 1), 16);
}

Value Emitter::firstLanes(int64_t count, int64_t lanes) {
  SmallVector<bool> mask(count, true);
  mask.resize(lanes, false);
  return constant(getBoolVectorAttr(mask));
}

Value Emitter::load(Value address, int64_t count, int64_t lanes) {
  lanes = std::max(lanes, lanesFor(count));
  if (count < lanes)
    return loadMasked(address, firstLanes(count, lanes));
  return LLVM::LoadOp::create(*this, floats(lanes), address, alignmentOf(floats(lanes)));
}

Value Emitter::loadInput(Value address, Type stored, int64_t count, Value valid) {
  if (count < lanesFor(count))
    return zeroUnless(valid, load(address, count));
  auto type = stored.isBF16() ? VectorType::get(count, stored) : floats(count);
  auto load = LLVM::LoadOp::create(*this, type, address, alignmentOf(type));
  load.setInvariant(true);
  Value vector = zeroUnless(valid, load);
  if (!stored.isBF16())
    return vector;
  return arith::ExtFOp::create(*this, floats(count), vector, arith::FastMathFlagsAttr());
}

Value Emitter::loadMasked(Value address, Value mask, int64_t stride) {
  int64_t lanes = lanesOf(mask);
  Value zero = number(0, lanes);
  if (stride == 1)
    return LLVM::MaskedLoadOp::create(*this, floats(lanes), address, mask, zero, row::elementBytes);
  auto offsets = llvm::map_to_vector(
      llvm::seq(lanes), [&](int64_t lane) { return static_cast<int32_t>(lane * stride); });
  Value addresses = LLVM::GEPOp::create(*this, VectorType::get(lanes, address.getType()),
                                        getF32Type(), address, constant(getI32VectorAttr(offsets)));
  return LLVM::masked_gather::create(*this, floats(lanes), addresses, mask, zero,
                                     row::elementBytes);
}

void Emitter::store(Value vector, Value address, int64_t count) {
  if (count < lanesOf(vector))
    return storeMasked(vector, address, firstLanes(count, lanesOf(vector)));
  LLVM::StoreOp::create(*this, vector, address, alignmentOf(vector.getType()));
}

void Emitter::storeMasked(Value vector, Value address, Value mask) {
  LLVM::MaskedStoreOp::create(*this, vector, address, mask, row::elementBytes);
}

void Emitter::prefetchForWrite(Value address) {
  LLVM::Prefetch::create(*this, address, /*rw=*/1, /*hint=*/3, /*cache=*/1);
}

void Emitter::prefetchForLater(Value address) {
  LLVM::Prefetch::create(*this, address, /*rw=*/0, /*hint=*/2, /*cache=*/1);
}

Value Emitter::zeroUnless(Value condition, Value vector) {
  if (!condition)
    return vector;
  return arith::SelectOp::create(*this, condition, vector, constant(getZeroAttr(vector.getType())));
}

Value Emitter::combine(row::Reduction kind, Value a, Value b) {
  return apply(kind == row::Reduction::Sum ? row::Function::Add : row::Function::Max, {a, b});
}

Value Emitter::shuffle(Value a, Value b, int64_t lanes, function_ref<int64_t(int64_t)> source) {
  return vector::ShuffleOp::create(*this, a, b, llvm::map_to_vector(llvm::seq(lanes), source));
}

Value Emitter::refold(row::Reduction kind, Value vector, int64_t lanes) {
  int64_t have = lanesOf(vector), half = have / 2;
  if (have < lanes)
    return shuffle(vector, number(row::identityOf(kind), have), lanes,
                   [&](int64_t lane) { return std::min(lane, have); });
  if (have == lanes)
    return vector;
  Value low = shuffle(vector, vector, half, std::identity());
  Value high = shuffle(vector, vector, half, [&](int64_t lane) { return half + lane; });
  return refold(kind, combine(kind, low, high), lanes);
}

Values Emitter::loop(Value begin, Value end, ValueRange carried, LoopBody body) {
  auto op = scf::ForOp::create(*this, begin, end, index(1), carried, [](auto &&...) {});
  InsertionGuard guard(*this);
  setInsertionPointToEnd(op.getBody());
  scf::YieldOp::create(*this, body(op.getInductionVar(), op.getRegionIterArgs()));
  return op.getResults();
}

void Emitter::loop(Value begin, Value end, function_ref<void(Value)> body) {
  loop(begin, end, {}, [&](Value i, ValueRange) { return body(i), Values(); });
}

Values Emitter::loop(int64_t trips, ValueRange carried, LoopBody body) {
  if (trips == 0)
    return carried;
  return trips == 1 ? body(index(0), carried) : loop(index(0), index(trips), carried, body);
}

void Emitter::loop(int64_t trips, function_ref<void(Value)> body) {
  loop(trips, {}, [&](Value i, ValueRange) { return body(i), Values(); });
}

Values Emitter::when(Value condition, ValueRange carried, function_ref<Values()> body) {
  auto op = scf::IfOp::create(*this, carried.getTypes(), condition, /*addThenBlock=*/true,
                              /*addElseBlock=*/true);
  InsertionGuard guard(*this);
  setInsertionPointToEnd(op.thenBlock());
  scf::YieldOp::create(*this, body());
  setInsertionPointToEnd(op.elseBlock());
  scf::YieldOp::create(*this, carried);
  return op.getResults();
}

void Emitter::when(Value condition, function_ref<void()> body) {
  when(condition, {}, [&] { return body(), Values(); });
}

} // namespace loop::codegen
