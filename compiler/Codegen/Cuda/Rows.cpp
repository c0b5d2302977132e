// Row work on a GPU. A thread keeps its chunks of a row in registers, reductions go through
// shuffles, and every thread of a team does the row's scalar work for itself.
#include "compiler/Codegen/Cuda/Rows.h"

#include "compiler/Codegen/Cuda/Threads.h"
#include "compiler/Codegen/RowEmitter.h"
#include "compiler/Codegen/VectorDialects.h"

using namespace mlir;

namespace loop::codegen {
namespace {

using row::Access;

/// Beyond this many chunks a thread, a sweep is a loop. That sends any row that it keeps to local
/// memory, so a kernel that keeps one is unrolled for as long as a thread's share is small.
constexpr int64_t maxUnrolled = 4;

/// The most elements, up to `limit`, that every row lets one aligned load take. Slots lie end to
/// end, so the whole buffer's size counts too.
int64_t largestLoad(const Access &access, int64_t limit) {
  limit = std::gcd(limit, row::countOf(row::shapeOf(access.root)));
  for (const Access::Axis &axis : ArrayRef(access.axes).drop_back())
    limit = std::gcd(limit, axis.size == 1 ? 0 : axis.stride);
  if (access.offset % limit != 0)
    limit = std::min(limit, accessBytes / (row::isNarrow(access.root) ? 2 : row::elementBytes));
  return access.axes.back().stride == 1 ? limit : 1;
}

class CudaRows final : RowEmitter {
public:
  CudaRows(Emitter &e, row::KernelOp kernel, const KernelMemory &memory)
      : RowEmitter(e, kernel, memory), layout(kernel, schedule),
        thread(threadIndex(e, layout.threads)) {
    std::tie(teamIndex, member) = e.divide(thread, layout.team);
  }

  Layout emit() {
    for (Value value : schedule.kept)
      keptChunks[value] = allocateChunks(row::widthOf(value));

    startTotals();
    Value first = e.times(blockIndex(e, layout.blocks), layout.trips);
    e.loop(layout.trips, [&](Value trip) {
      emitTrip(e.plus(e.times(e.plus(first, trip), layout.teams()), teamIndex));
    });
    finishTotals();
    return layout;
  }

private:
  /// Room for this thread's chunks of a row, which LLVM turns into registers.
  Value allocateChunks(int64_t width) {
    int64_t chunk = layout.chunkOf(width);
    Value count = e.index(llvm::divideCeil(width, layout.team * chunk) * chunk);
    return LLVM::AllocaOp::create(e, e.pointer(), e.getF32Type(), count, accessBytes);
  }

  Value allocateShared(int64_t count) {
    return addSharedMemory(e, kernel.getSymName() + "_shared_" + Twine(sharedArrays++), count);
  }

  /// Deals the numbers below `count` out to the threads of the block.
  void shareOut(int64_t count, function_ref<void(Value)> body) {
    e.loop(llvm::divideCeil(count, layout.threads), [&](Value round) {
      Value index = e.plus(e.times(round, layout.threads), thread);
      e.when(e.below(index, e.index(count)), [&] { body(index); });
    });
  }

  row::Reduction combinerOf(unsigned position) {
    return *row::combinerAcrossRows(kernel.getOutputs()[position]);
  }

  void startTotals() {
    for (unsigned position : layout.totals) {
      int64_t count = layout.teams() * row::widthOf(kernel.getOutputs()[position]);
      Value total = totals[position] = allocateShared(count);
      shareOut(count, [&](Value index) {
        e.store(e.number(row::identityOf(combinerOf(position)), 1), e.advance(total, index), 1);
      });
    }
    if (!totals.empty())
      awaitBlock(e);
  }

  /// Every slot's blocks contend for a parameter's gradient, so each adds to it once, with
  /// neighbouring threads on neighbouring columns.
  void finishTotals() {
    if (!totals.empty())
      awaitBlock(e);
    for (unsigned position : layout.totals) {
      int64_t width = row::widthOf(kernel.getOutputs()[position]);
      shareOut(width, [&](Value column) {
        Value total = combineAll(combinerOf(position), e.advance(totals.at(position), column),
                                 layout.teams(), width);
        RowEmitter::write(position, total, {e.index(0), column, 1});
      });
    }
  }

  Value combineAll(row::Reduction kind, Value first, int64_t count, int64_t stride) {
    Value result = e.load(first, 1);
    for (int64_t index = 1; index < count; ++index)
      result = e.combine(kind, result, e.load(e.advance(first, index * stride), 1));
    return result;
  }

  /// A warp works or rests as one. So a team past the end may repeat the last row, and not write.
  void emitTrip(Value row) {
    int64_t teamsInWarp = llvm::divideCeil(warpSize, layout.team);
    int64_t worked = llvm::alignTo(rows, teamsInWarp);
    e.when(e.below(row, e.index(worked)), [&] {
      hasRow = worked == rows ? Value() : e.below(row, e.index(rows));
      emitRow(hasRow ? e.least(row, e.index(rows - 1)) : row);
    });
    // No warp may post its next reduction while another still reads this one.
    if (layout.trips > 1 && layout.warpsInTeam() > 1)
      awaitBlock(e);
  }

  void emitRow(Value row) {
    for (const Stage &stage : schedule.stages) {
      for (Value scalar : stage.scalars) {
        Value vector = evaluate(scalar, [&](Value input) { return scalarInput(input, row); });
        scalars[scalar] = vector;
      }
      for (const Sweep &sweep : stage.sweeps)
        finishReductions(sweep, sweepRow(sweep, row));
    }
    e.when(e.below(member, e.index(1)), [&] { writeScalarOutputs(row); });
  }

  /// Gives this thread's part of each reduction.
  Values sweepRow(const Sweep &sweep, Value row) {
    int64_t size = layout.chunkOf(sweep.width);
    auto at = [&](Value index, ValueRange partials) {
      chunkIndex = index;
      Value column = e.times(e.plus(e.times(index, layout.team), member), size);
      return accumulate(sweep, partials, run(sweep, {row, column, size}));
    };
    int64_t whole = sweep.width / size / layout.team, rest = sweep.width / size % layout.team;
    Values partials = identities(sweep, 1);
    if (whole > (schedule.kept.empty() ? maxUnrolled : maxKeptElements / size))
      partials = e.loop(whole, partials, at);
    else
      for (int64_t index = 0; index < whole; ++index)
        partials = at(e.index(index), partials);
    if (rest == 0)
      return partials;
    return e.when(e.below(member, e.index(rest)), partials,
                  [&] { return at(e.index(whole), partials); });
  }

  void finishReductions(const Sweep &sweep, ValueRange partials) {
    for (auto [reduction, partial] : llvm::zip_equal(sweep.reductions, partials))
      scalars[reduction] =
          combineInWarp(e, *combinerAlongRow(reduction), partial, std::min(layout.team, warpSize));
    if (layout.warpsInTeam() == 1 || sweep.reductions.empty())
      return;
    int64_t warps = layout.warpsInTeam();
    Value results = allocateShared(std::ssize(sweep.reductions) * warps);
    auto [warp, lane] = e.divide(member, warpSize);
    e.when(e.below(lane, e.index(1)), [&] {
      for (auto [index, reduction] : llvm::enumerate(sweep.reductions))
        e.store(scalars.at(reduction), e.advance(e.advance(results, warp), index * warps), 1);
    });
    awaitBlock(e);
    for (auto [index, reduction] : llvm::enumerate(sweep.reductions))
      scalars[reduction] =
          combineAll(*combinerAlongRow(reduction), e.advance(results, index * warps), warps, 1);
  }

  /// A chunk is put together from the aligned pieces that overlap it, so a shift along the row
  /// costs one more wide load, and a transpose narrows no other operand's.
  Value readColumns(const Access &access, Value start, const Chunk &chunk, Value valid) override {
    Access::Axis last = access.axes.back();
    int64_t size = largestLoad(access, chunk.count), skipped = llvm::mod(access.offset, size);
    auto intoPiece = [&](int64_t column) { return llvm::mod(column + skipped, size); };
    // Which pieces hold any column that is inside.
    Access::Axis pieces = last;
    pieces.begin -= intoPiece(last.begin);

    Type stored = row::typeOf(access.root).getElementType();
    Value result = e.number(0, chunk.count);
    for (int64_t lane = -skipped; lane < chunk.count; lane += size) {
      Value column = e.plus(chunk.column, e.index(lane)), inside = valid;
      if (last.isBounded())
        column = confine(column, pieces, inside);
      Value piece = e.loadInput(addressOf(access, start, column), stored, size, inside);
      result = e.shuffle(result, piece, chunk.count, [&](int64_t to) {
        return to >= lane && to < lane + size ? chunk.count + to - lane : to;
      });
    }
    bool cutsPiece = (last.begin > 0 && intoPiece(last.begin) != 0) ||
                     (last.end < last.size && intoPiece(last.end) != 0);
    return cutsPiece ? e.zeroUnless(isWithin(e.steps(chunk.column, chunk.count), last), result)
                     : result;
  }

  Value scalarOfRow(Value scalar, Value /*row*/) override { return scalars.at(scalar); }

  Value keptAddress(Value kept, const Chunk &chunk) override {
    return e.advance(keptChunks.at(kept), chunkIndex, chunk.count);
  }

  void write(unsigned position, Value vector, const Chunk &chunk) override {
    auto writeOrTotal = [&] {
      if (!totals.contains(position))
        return RowEmitter::write(position, vector, chunk);
      Value own =
          e.advance(totals.at(position), teamIndex, row::widthOf(kernel.getOutputs()[position]));
      RowEmitter::combineInto(e.advance(own, chunk.column), vector, chunk.count,
                              combinerOf(position));
    };
    hasRow ? e.when(hasRow, writeOrTotal) : writeOrTotal();
  }

  void combineInto(Value address, Value vector, int64_t count, row::Reduction kind) override {
    for (int64_t lane = 0; lane < count; ++lane)
      combineAtomically(e, kind, e.advance(address, lane),
                        vector::ExtractOp::create(e, vector, lane));
  }

  Layout layout;
  /// This thread's place in its block, its team's place there, and its own place in the team.
  Value thread, teamIndex, member;
  Value hasRow;     ///< Null if every team that works has a row of its own.
  Value chunkIndex; ///< Among this thread's chunks of the row being swept.
  DenseMap<Value, Value> scalars, keptChunks;
  DenseMap<unsigned, Value> totals; ///< By output: [teams, width], in shared memory.
  int sharedArrays = 0;
};

} // namespace

Layout emitCudaRows(Emitter &e, row::KernelOp kernel, const KernelMemory &memory) {
  return CudaRows(e, kernel, memory).emit();
}

} // namespace loop::codegen
