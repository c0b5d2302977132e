// How a kernel's rows are dealt out to a GPU's threads.
//
// A *team* takes a row: part of a warp, a warp, or for a very wide row the whole block. Each of its
// threads holds every `team`th *chunk* of the row. A block's teams take neighbouring rows, and do
// so `trips` times. The grid's x counts blocks, and its y slots.
#pragma once

#include "compiler/Codegen/RowSchedule.h"

namespace loop::codegen {

constexpr int64_t warpSize = 32, accessBytes = 16;
/// A thread's largest share of a row that waits in registers. Any more goes to local memory.
constexpr int64_t maxKeptElements = 32;

struct Layout {
  Layout(row::KernelOp kernel, const RowSchedule &schedule);

  int64_t teams() const { return threads / team; }
  int64_t warpsInTeam() const { return llvm::divideCeil(team, warpSize); }
  /// One access of the kernel's smallest type, if the width allows.
  int64_t chunkOf(int64_t width) const { return std::gcd(width, largestChunk); }

  int64_t largestChunk, team = 1, threads, trips = 1, blocks;
  /// The outputs that combine all rows, and that a block totals in shared memory first.
  llvm::SmallVector<unsigned> totals;
};

} // namespace loop::codegen
