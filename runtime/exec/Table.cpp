#include "runtime/exec/Table.h"

#include "runtime/support/Error.h"

#include <cstring>

namespace loop::runtime {

Table::Table(const std::vector<Buffer> &buffers, int64_t rows) : rows(rows) {
  for (const Buffer &buffer : buffers)
    columns.push_back({buffer, std::make_shared<Arena>(rows * buffer.bytes())});
}

Table Table::slice(int64_t first, int64_t count) const {
  Table part = *this;
  part.rows = count;
  for (Column &column : part.columns)
    column.firstRow += first;
  return part;
}

void Table::load(int64_t row, const Frame &into) const {
  for (const Column &column : columns)
    std::memcpy(into.address(column), column.row(row), column.bytes());
}

void Table::store(int64_t row, const Frame &from) {
  for (const Column &column : columns)
    std::memcpy(column.row(row), from.address(column), column.bytes());
}

void Table::copyRow(int64_t row, const Table &from, int64_t fromRow) {
  for (size_t index = 0; index < columns.size(); ++index)
    std::memcpy(columns[index].row(row), from.columns[index].row(fromRow), columns[index].bytes());
}

void Examples::checkTokens(const Plan &plan) const {
  for (int64_t row = 0; row < size(); ++row)
    checkTokens(plan, row);
}

void Examples::checkTokens(const Plan &plan, int64_t row) const {
  for (const Input &input : plan.inputs) {
    const Column *column = findNamed(inputs.columns, input.name);
    if (!column || input.limit == 0)
      continue;
    for (int32_t token : std::span(column->row<int32_t>(row), column->elements()))
      if (token < 0 || token >= input.limit)
        fail("input '{}' of example {} has the token {}, but must have tokens from 0 to {}",
             input.name, id(row), token, input.limit - 1);
  }
}

Results::Results(const Routine &routine, int64_t rows, bool withStates)
    : readouts(routine.withRole(Role::Readout), rows),
      metrics(routine.withRole(Role::Metric), rows),
      states(withStates ? routine.withRole(Role::State) : std::vector<Buffer>(), rows),
      halts(routine.withRole(Role::Halt), rows), loss(routine.withRole(Role::Loss), rows) {}

void Results::store(int64_t row, const Frame &from) {
  for (Table *table : tables())
    table->store(row, from);
}

} // namespace loop::runtime
