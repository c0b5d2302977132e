#include "compiler/Codegen/RowEmitter.h"

#include "compiler/Codegen/Random.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace loop::codegen {

using row::Access;

Value RowEmitter::isWithin(Value index, const Access::Axis &axis) {
  auto number = [&](int64_t value) {
    return isa<VectorType>(index.getType()) ? e.word(value, Emitter::lanesOf(index))
                                            : e.index(value);
  };
  return arith::CmpIOp::create(e, arith::CmpIPredicate::ult, e.minus(index, number(axis.begin)),
                               number(axis.end - axis.begin));
}

Value RowEmitter::confine(Value index, const Access::Axis &axis, Value &valid) {
  if (!axis.isBounded())
    return index;
  Value inside = isWithin(index, axis);
  valid = valid ? arith::AndIOp::create(e, valid, inside) : inside;
  return arith::SelectOp::create(e, inside, index, e.index(axis.begin));
}

Value RowEmitter::rowOffset(const Access &access, Value row, Value &valid) {
  Value offset = e.index(0);
  auto outer = ArrayRef(access.axes).drop_back();
  while (!outer.empty()) {
    // Axes that are contiguous need no division to tell them apart.
    Access::Axis axis = outer.consume_back();
    for (; !axis.isBounded() && !outer.empty() && !outer.back().isBounded() &&
           outer.back().stride == axis.stride * axis.size;
         outer = outer.drop_back())
      axis.end = axis.size *= outer.back().size;
    Value index = row;
    if (!outer.empty())
      std::tie(row, index) = e.divide(row, axis.size);
    offset = e.plus(offset, e.times(confine(index, axis, valid), axis.stride));
  }
  return e.plus(offset, e.index(access.offset));
}

Value RowEmitter::addressOf(const Access &access, Value start, Value column) {
  return e.element(memory.input(access.root), row::typeOf(access.root).getElementType(),
                   e.plus(start, e.times(column, access.axes.back().stride)));
}

Value RowEmitter::read(const Access &access, const Chunk &chunk) {
  if (llvm::any_of(access.axes, [](const Access::Axis &axis) { return axis.begin == axis.end; }))
    return e.number(0, Emitter::lanesFor(chunk.count));
  Value valid, start = rowOffset(access, chunk.row, valid);
  return readColumns(access, start, chunk, valid);
}

Value RowEmitter::tableRow(Value tokens, Value table, Value row) {
  Access access = *Access::of(tokens);
  access.axes.push_back({1, 0, 0, 1});
  Value bits =
      arith::BitcastOp::create(e, e.words(1), read(access.over(schedule.domain), scalarAt(row)));
  Value token = arith::ExtSIOp::create(e, e.getI64Type(), vector::ExtractOp::create(e, bits, 0));
  return e.least(arith::MaxSIOp::create(e, token, e.index(0)), e.index(row::shapeOf(table)[0] - 1));
}

Value RowEmitter::fetch(Value leaf, const Chunk &chunk) {
  if (std::optional<float> number = row::scalarConstant(leaf))
    return e.number(*number, 1);
  if (auto gather = leaf.getDefiningOp<row::GatherOp>()) {
    Value row = tableRow(gather.getTokens(), gather.getTable(), chunk.row);
    return read(*Access::of(gather.getTable()), {row, chunk.column, chunk.count});
  }
  if (auto draw = leaf.getDefiningOp<row::DrawOp>()) {
    auto key = [&](int64_t half) {
      return read(*Access::of(draw.getKey()), {chunk.row, e.index(half), 1});
    };
    Value first = e.plus(e.times(chunk.row, row::widthOf(leaf)), chunk.column);
    return emitDraw(e, draw, {key(0), key(1)}, fetch(draw.getCounter(), scalarAt(chunk.row)),
                    e.steps(first, Emitter::lanesFor(chunk.count)));
  }
  return read(Access::of(leaf)->over(schedule.domain), chunk);
}

void RowEmitter::write(unsigned position, Value vector, const Chunk &chunk) {
  Value output = kernel.getOutputs()[position], row = chunk.row;
  Access access = Access::dense(output);
  if (auto scatter = output.getDefiningOp<row::ScatterOp>())
    row = tableRow(scatter.getTokens(), scatter, row);
  else
    access = access.over(schedule.domain);
  Type stored = row::typeOf(output).getElementType();
  Value alwaysValid, offset = e.plus(rowOffset(access, row, alwaysValid), chunk.column);
  Value address = e.element(memory.output(position), stored, offset);
  if (stored.isBF16())
    vector = arith::TruncFOp::create(e, row::typeOf(vector).clone(stored), vector);

  std::optional<row::Reduction> combiner = row::combinerAcrossRows(output);
  bool isPrivate = !combiner && kernel.getPrivateSums() && (*kernel.getPrivateSums())[position];
  if (!combiner && !kernel.getAccumulates()[position])
    e.store(vector, address, chunk.count);
  else if (isPrivate)
    RowEmitter::combineInto(address, vector, chunk.count, row::Reduction::Sum);
  else
    combineInto(address, vector, chunk.count, combiner.value_or(row::Reduction::Sum));
}

void RowEmitter::combineInto(Value address, Value vector, int64_t count, row::Reduction kind) {
  e.store(e.combine(kind, e.load(address, count), vector), address, count);
}

Value RowEmitter::evaluate(Value value, function_ref<Value(Value)> input) {
  auto inputs = llvm::map_to_vector(inputsInRow(value), input);
  Operation *op = value.getDefiningOp();
  if (auto map = dyn_cast<row::MapOp>(op))
    return e.apply(map.getFunction(), inputs);
  if (isa<row::DotOp>(op))
    return e.apply(row::Function::Mul, inputs);
  if (isa<row::PackOp>(op))
    return e.pack(inputs);
  if (isa<row::ToFloatOp>(op)) {
    Type words = e.words(Emitter::lanesOf(inputs[0]));
    return arith::SIToFPOp::create(e, inputs[0].getType(),
                                   arith::BitcastOp::create(e, words, inputs[0]));
  }
  // The others differ only in how their result is combined or written.
  return inputs[0];
}

Value RowEmitter::scalarInput(Value scalar, Value row) {
  return isLeaf(scalar) ? fetch(scalar, scalarAt(row)) : scalarOfRow(scalar, row);
}

Values RowEmitter::run(const Sweep &sweep, const Chunk &chunk) {
  int64_t lanes = Emitter::lanesFor(chunk.count);
  DenseMap<Value, Value> vectors;
  auto input = [&](Value value) {
    Value &vector = vectors[value];
    if (!vector)
      vector = row::widthOf(value) == 1 ? e.splat(scalarInput(value, chunk.row), lanes)
               : isLeaf(value)          ? fetch(value, chunk)
                                        : e.load(keptAddress(value, chunk), lanes);
    return vector;
  };

  for (Value value : sweep.computed) {
    Value vector = evaluate(value, input);
    vectors[value] = vector;
    if (schedule.kept.contains(value))
      e.store(vector, keptAddress(value, chunk), lanes);
  }
  Values terms;
  for (auto [reduction, identity] : llvm::zip_equal(sweep.reductions, identities(sweep, lanes)))
    terms.push_back(e.createOrFold<arith::SelectOp>(e.firstLanes(chunk.count, lanes),
                                                    evaluate(reduction, input), identity));
  for (unsigned position : sweep.outputs)
    write(position, input(kernel.getOutputs()[position]), chunk);
  return terms;
}

Values RowEmitter::accumulate(const Sweep &sweep, ValueRange partials, ValueRange terms) {
  Values sums;
  for (auto [reduction, partial, term] : llvm::zip_equal(sweep.reductions, partials, terms)) {
    row::Reduction kind = *combinerAlongRow(reduction);
    Value folded = e.refold(kind, term, Emitter::lanesOf(partial));
    bool isFirst = partial == e.number(row::identityOf(kind), Emitter::lanesOf(partial));
    sums.push_back(isFirst ? folded : e.combine(kind, partial, folded));
  }
  return sums;
}

Values RowEmitter::identities(const Sweep &sweep, int64_t lanes) {
  return llvm::map_to_vector<6>(sweep.reductions, [&](Value reduction) {
    return e.number(row::identityOf(*combinerAlongRow(reduction)), lanes);
  });
}

void RowEmitter::writeScalarOutputs(Value row) {
  for (unsigned position : schedule.scalarOutputs)
    write(position, scalarInput(kernel.getOutputs()[position], row), scalarAt(row));
}

} // namespace loop::codegen
