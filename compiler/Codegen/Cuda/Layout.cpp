#include "compiler/Codegen/Cuda/Layout.h"

#include "abi/library.h"
#include "compiler/Codegen/Emitter.h"

using namespace mlir;

namespace loop::codegen {
namespace {

constexpr int64_t usualThreads = 128;
/// A larger block could not give each thread all 255 registers.
constexpr int64_t maxWarps = 8;
/// For the rows that wait between sweeps. A long backward kernel needs the rest for its scalars.
constexpr int64_t rowRegisters = 112;
/// A block may have 48 KiB. The rest is for the reductions of a team of several warps.
constexpr int64_t maxTotalBytes = 32 << 10;
constexpr int64_t maxTrips = 8;

/// Between one sweep and the next. LLVM also keeps a row that it has read and will read again.
int64_t mostElementsWaiting(const RowSchedule &schedule, row::KernelOp kernel) {
  DenseMap<Value, size_t> lastSweep;
  SmallVector<int64_t> waitingBefore;
  auto use = [&](Value value) {
    size_t sweep = waitingBefore.size() - 1;
    size_t &last = lastSweep.try_emplace(value, sweep).first->second;
    while (last < sweep)
      waitingBefore[++last] += row::widthOf(value);
  };
  for (const Stage &stage : schedule.stages)
    for (const Sweep &sweep : stage.sweeps) {
      waitingBefore.push_back(0);
      llvm::for_each(sweep.computed, use);
      for (Value value : llvm::concat<const Value>(sweep.computed, sweep.reductions))
        llvm::for_each(inputsInRow(value), use);
      for (unsigned position : sweep.outputs)
        use(kernel.getOutputs()[position]);
    }
  return waitingBefore.empty() ? 0 : *llvm::max_element(waitingBefore);
}

/// Enough to keep rows of this width in registers, and a few more if they then share one equally.
int64_t warpsToHold(int64_t waiting, int64_t width, int64_t chunk) {
  int64_t fewest = std::max(llvm::divideCeil(waiting, warpSize * rowRegisters),
                            llvm::divideCeil(width, warpSize * maxKeptElements));
  for (int64_t warps = fewest; warps < 2 * fewest && warps <= maxWarps; ++warps)
    if (width % (warps * warpSize * chunk) == 0)
      return warps;
  return std::min(fewest, maxWarps);
}

SmallVector<unsigned> findTotals(row::KernelOp kernel) {
  SmallVector<unsigned> totals;
  bool anyWide = false;
  for (auto [position, output] : llvm::enumerate(kernel.getOutputs())) {
    auto reduce = output.getDefiningOp<row::ReduceOp>();
    if (!reduce || !reduce.isAcrossRows() || !row::domainOf(output).empty())
      continue;
    totals.push_back(position);
    anyWide |= row::widthOf(output) > 1;
  }
  // Scalars alone are not worth the barriers.
  return anyWide ? totals : SmallVector<unsigned>();
}

} // namespace

Layout::Layout(row::KernelOp kernel, const RowSchedule &schedule) : totals(findTotals(kernel)) {
  bool narrow = llvm::any_of(kernel.getBody()->getArguments(), row::isNarrow) ||
                llvm::any_of(kernel.getOutputs(), row::isNarrow);
  largestChunk = accessBytes / (narrow ? 2 : row::elementBytes);
  for (const Stage &stage : schedule.stages)
    for (const Sweep &sweep : stage.sweeps)
      team = std::clamp(Emitter::lanesFor(sweep.width / chunkOf(sweep.width)), team, warpSize);
  int64_t waiting = mostElementsWaiting(schedule, kernel);
  for (int64_t width : llvm::map_range(schedule.kept, row::widthOf))
    if (int64_t warps = warpsToHold(waiting, width, chunkOf(width)); warps > 1)
      team = std::max(team, warps * warpSize);

  int64_t rows = row::countOf(schedule.domain);
  threads = team > warpSize ? team
                            : std::min<int64_t>(llvm::alignTo(rows * team, warpSize), usualThreads);

  // Each team has its own copy of the totals. What one copy cannot hold goes straight to memory.
  int64_t totalBytes = 0;
  llvm::erase_if(totals, [&](unsigned position) {
    int64_t bytes = llvm::alignTo(row::bytesOf(kernel.getOutputs()[position]), LOOP_ALIGNMENT);
    bool fits = totalBytes + bytes <= maxTotalBytes;
    totalBytes += fits ? bytes : 0;
    return !fits;
  });
  if (teams() * totalBytes > maxTotalBytes)
    team = threads = usualThreads;

  blocks = llvm::divideCeil(rows, teams() * (totals.empty() ? 1 : maxTrips));
  trips = llvm::divideCeil(rows, teams() * blocks);
}

} // namespace loop::codegen
