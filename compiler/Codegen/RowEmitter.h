// What the back ends share in lowering row work: addressing, and evaluating a chunk of a row.
// Each decides how rows and chunks map to its lanes, and where values wait between sweeps.
#pragma once

#include "compiler/Codegen/KernelFunction.h"
#include "compiler/Codegen/RowSchedule.h"
#include "compiler/Dialect/Row/Access.h"

namespace loop::codegen {

class RowEmitter {
public:
  virtual ~RowEmitter() = default;

protected:
  RowEmitter(Emitter &e, row::KernelOp kernel, const KernelMemory &memory)
      : e(e), kernel(kernel), memory(memory), schedule(kernel),
        rows(row::countOf(schedule.domain)) {}

  /// `count` elements of one row. `column` is a multiple of the lanes that hold them.
  struct Chunk {
    Value row, column;
    int64_t count;
  };
  Chunk scalarAt(Value row) { return {row, e.index(0), 1}; }

  /// Reads a chunk of the row at offset `start`. A row that is out of bounds starts in a safe place
  /// and must read as zeros: `valid`, unless it is null, says whether this one is inside.
  virtual Value readColumns(const row::Access &access, Value start, const Chunk &chunk,
                            Value valid) = 0;
  /// A computed scalar of the row being swept, as a vector of one.
  virtual Value scalarOfRow(Value scalar, Value row) = 0;
  /// Where a chunk of a kept value waits.
  virtual Value keptAddress(Value kept, const Chunk &chunk) = 0;
  /// Combines `count` elements into memory that other rows, or other examples, also write. By
  /// default they take turns.
  virtual void combineInto(Value address, Value vector, int64_t count, row::Reduction kind);

  /// For an index, or for a vector of words.
  Value isWithin(Value index, const row::Access::Axis &axis);
  /// Gives an index that is safe to read at, and notes in `valid` whether it is the one asked for.
  Value confine(Value index, const row::Access::Axis &axis, Value &valid);
  Value addressOf(const row::Access &access, Value start, Value column);

  Value fetch(Value leaf, const Chunk &chunk);
  /// Any scalar of a row, leaf or computed, as a vector of one.
  Value scalarInput(Value scalar, Value row);
  /// A value that is no leaf and no reduction along the row, from its inputs in the row.
  Value evaluate(Value value, llvm::function_ref<Value(Value)> input);
  /// Runs a sweep on one chunk, and gives what that adds to each of its reductions.
  Values run(const Sweep &sweep, const Chunk &chunk);
  /// Combines what `run` gave into partial results, whose lengths it keeps.
  Values accumulate(const Sweep &sweep, ValueRange partials, ValueRange terms);
  Values identities(const Sweep &sweep, int64_t lanes);
  /// Writes a chunk of an output.
  virtual void write(unsigned position, Value vector, const Chunk &chunk);
  void writeScalarOutputs(Value row);

  Emitter &e;
  row::KernelOp kernel;
  const KernelMemory &memory;
  RowSchedule schedule;
  int64_t rows;

private:
  /// Where a row starts in its root. If it may be out of bounds, `valid` is set to whether it is
  /// inside.
  Value rowOffset(const row::Access &access, Value row, Value &valid);
  Value read(const row::Access &access, const Chunk &chunk);
  /// The row of a table that a gather or a scatter addresses.
  Value tableRow(Value tokens, Value table, Value row);
};

} // namespace loop::codegen
