// Builds the body of one kernel function from loops, addresses and vectors.
#pragma once

#include "compiler/Dialect/Row/RowOps.h"

namespace loop::codegen {

using mlir::Value;
using mlir::ValueRange;
using Values = llvm::SmallVector<Value>;

/// Indices are i64 and count floats. Data is always a vector of floats whose length is a power of
/// two; tokens travel as their bits. An operation on `count` elements ignores the lanes beyond.
class Emitter : public mlir::ImplicitLocOpBuilder {
public:
  /// Inserts before the terminator of `entry`. With `aligned`, every vector access is promised to
  /// be aligned to its own size, or to 16 bytes if it is larger.
  Emitter(mlir::Block *entry, bool aligned);

  static int64_t lanesOf(Value vector) { return row::typeOf(vector).getNumElements(); }
  static int64_t lanesFor(int64_t count) { return llvm::PowerOf2Ceil(count); }
  mlir::VectorType floats(int64_t lanes) { return mlir::VectorType::get(lanes, getF32Type()); }
  mlir::VectorType words(int64_t lanes) { return mlir::VectorType::get(lanes, getI32Type()); }
  mlir::Type pointer();
  mlir::Operation *function() const { return entry->getParentOp(); }

  Value constant(mlir::TypedAttr value);
  Value index(int64_t value) { return constant(getI64IntegerAttr(value)); }
  Value number(float value, int64_t lanes);
  Value word(uint32_t value, int64_t lanes);
  /// first, first + 1, and so on, as words.
  Value steps(Value first, int64_t lanes);
  /// Repeats a scalar, or a vector of one.
  Value splat(Value value, int64_t lanes);

  Value plus(Value a, Value b);
  Value minus(Value a, Value b);
  Value times(Value a, int64_t factor);
  Value least(Value a, Value b);
  Value below(Value a, Value b);
  std::pair<Value, Value> divide(Value a, int64_t divisor);

  Value advance(Value address, int64_t count);
  Value advance(Value address, Value index, int64_t stride = 1);
  Value element(Value base, mlir::Type stored, Value index);

  /// The first `count` lanes, as a mask.
  Value firstLanes(int64_t count, int64_t lanes);
  /// `lanes` defaults to the fewest that hold `count`.
  Value load(Value address, int64_t count, int64_t lanes = 0);
  /// From a buffer that the kernel never writes, whose elements are of type `stored`. Only whole
  /// vectors can be bf16. `valid` is as for `zeroUnless`.
  Value loadInput(Value address, mlir::Type stored, int64_t count, Value valid = {});
  /// Lanes that are masked off read as zero, and touch no memory.
  Value loadMasked(Value address, Value mask, int64_t stride = 1);
  void store(Value vector, Value address, int64_t count);
  void storeMasked(Value vector, Value address, Value mask);
  void prefetchForWrite(Value address);
  /// Into the second-level cache. Any address is safe.
  void prefetchForLater(Value address);

  /// Applies a function of the `row` dialect to vectors of one length.
  Value apply(row::Function function, ValueRange operands);
  /// The condition is one for all lanes, one for each, or null for true.
  Value zeroUnless(Value condition, Value vector);
  /// What `row.pack` does.
  Value pack(ValueRange parts);
  Value combine(row::Reduction kind, Value a, Value b);
  /// Lane i is lane `source(i)` of a followed by b.
  Value shuffle(Value a, Value b, int64_t lanes, llvm::function_ref<int64_t(int64_t)> source);
  /// Combines lanes, or pads with the identity, to give a vector with the same reduction.
  Value refold(row::Reduction kind, Value vector, int64_t lanes);

  using LoopBody = llvm::function_ref<Values(Value index, ValueRange carried)>;
  Values loop(Value begin, Value end, ValueRange carried, LoopBody body);
  void loop(Value begin, Value end, llvm::function_ref<void(Value)> body);
  /// From zero, and with no loop for a single trip.
  Values loop(int64_t trips, ValueRange carried, LoopBody body);
  void loop(int64_t trips, llvm::function_ref<void(Value)> body);
  /// Runs `body` if `condition` holds, and otherwise passes `carried` on.
  Values when(Value condition, ValueRange carried, llvm::function_ref<Values()> body);
  void when(Value condition, llvm::function_ref<void()> body);

private:
  unsigned alignmentOf(mlir::Type vector) const;

  mlir::Block *entry;
  bool aligned;
  llvm::DenseMap<mlir::Attribute, Value> constants;
};

} // namespace loop::codegen
