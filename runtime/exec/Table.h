// Per-example values outside their slots: what goes into a routine and what comes out.
#pragma once

#include "runtime/exec/Memory.h"

namespace at {
class Tensor;
} // namespace at

namespace loop::runtime {

/// The contents of one buffer for each of several examples. A copy shares the memory.
struct Column : Buffer {
  std::shared_ptr<Arena> memory;
  /// In place of `memory`, for values that stay on a GPU. Those have no `row`.
  std::shared_ptr<at::Tensor> onDevice = {};
  int64_t firstRow = 0; ///< Of either.

  template <typename T = std::byte>
  T *row(int64_t index) const {
    return reinterpret_cast<T *>(memory->data() + (firstRow + index) * bytes());
  }
  double scalar(int64_t index) const { return readScalar(type, row(index)); }
};

struct Table {
  int64_t rows = 0;
  std::vector<Column> columns;

  Table() = default;
  /// Zeros, with a column for each buffer.
  Table(const std::vector<Buffer> &buffers, int64_t rows);

  /// Some of the rows, in the same memory.
  Table slice(int64_t first, int64_t count) const;

  void load(int64_t row, const Frame &into) const;
  void store(int64_t row, const Frame &from);
  /// `from` has the same columns.
  void copyRow(int64_t row, const Table &from, int64_t fromRow);
};

/// Examples on their way into a routine.
struct Examples {
  Table inputs;             ///< Every input that the routine reads.
  Table states;             ///< Any states that replace those the program starts from.
  std::vector<int64_t> ids; ///< They key random numbers. If empty, each is its row.

  Examples() = default;
  /// `count` examples whose inputs are zeros.
  Examples(const Routine &routine, int64_t count) : inputs(routine.withRole(Role::Input), count) {}

  int64_t size() const { return inputs.rows; }
  int64_t id(int64_t row) const { return ids.empty() ? row : ids[row]; }

  /// Refuses a token that would index past a table.
  void checkTokens(const Plan &plan, int64_t row) const;
  void checkTokens(const Plan &plan) const;
};

/// Everything that a routine shows of its examples after the readout.
struct Results {
  Table readouts, metrics, states, halts, loss;

  Results() = default;
  Results(const Routine &routine, int64_t rows, bool withStates = true);
  std::array<Table *, 5> tables() { return {&readouts, &metrics, &states, &halts, &loss}; }
  void store(int64_t row, const Frame &from);
};

/// The gradients that enter and leave a segment, a row for each example. A seed that has no column
/// is zero, and an input's gradient is kept only if it has one.
struct ExampleGradients {
  Table loss, readouts, inputs;
};

} // namespace loop::runtime
