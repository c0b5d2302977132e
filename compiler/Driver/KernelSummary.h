// What the plan and the report say about a kernel.
#pragma once

#include "compiler/Dialect/Row/RowOps.h"

#include <string>

namespace loop {

/// The memory that one call reads and writes. A table counts for the rows that are looked up.
int64_t bytesMoved(row::KernelOp kernel);

/// Each `file:line` that contributes to it, sorted.
std::vector<std::string> sourceLines(row::KernelOp kernel);

bool hasInfiniteConstant(row::KernelOp kernel);

} // namespace loop
