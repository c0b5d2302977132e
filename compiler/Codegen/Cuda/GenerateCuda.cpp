// Row work on a GPU. A team of threads, at most a warp, takes a row. Each thread holds every
// `team`th chunk of it in registers, reductions go through shuffles, and every thread of the team
// does the row's scalar work for itself. The grid's x counts blocks of rows, and its y slots.
#include "compiler/Codegen/Passes.h"
#include "compiler/Codegen/RowEmitter.h"
#include "compiler/Codegen/VectorDialects.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace loop::codegen {
#define GEN_PASS_DEF_GENERATECUDA
#include "compiler/Codegen/Passes.h.inc"

namespace {

constexpr int64_t warpSize = 32, maxBlockSize = 128;
constexpr int64_t accessBytes = 16, maxSharedBytes = 48 << 10;
/// Beyond this many chunks a thread, a sweep is a loop. That sends any row that it keeps to local
/// memory, so a kernel that keeps one is unrolled for as long as a thread's share is small.
constexpr int64_t maxUnrolled = 4, maxKeptElements = 32;
/// A team sums this many rows by itself before it adds to memory that all rows share.
constexpr int64_t rowsPerSum = 8;

/// The most elements, up to `limit`, in a chunk that is always aligned and wholly inside or outside
/// the bounds. Slots lie end to end, so the whole buffer's size counts too.
int64_t largestChunk(Value value, int64_t limit) {
  if (row::widthOf(value) == 1)
    return limit;
  row::Access access = *row::Access::of(value);
  const row::Access::Axis &last = access.axes.back();
  for (int64_t multiple :
       {access.offset, last.size, last.begin, last.end, row::countOf(row::shapeOf(access.root))})
    limit = std::gcd(limit, multiple);
  for (const row::Access::Axis &axis : ArrayRef(access.axes).drop_back())
    limit = std::gcd(limit, axis.size == 1 ? 0 : axis.stride);
  return last.stride == 1 ? limit : 1;
}

/// A chunk is one 16-byte access of the smallest type in the kernel, if its shapes allow.
int64_t chooseChunk(row::KernelOp kernel) {
  bool narrow = llvm::any_of(kernel.getBody()->getArguments(), row::isNarrow) ||
                llvm::any_of(kernel.getOutputs(), row::isNarrow);
  int64_t size = accessBytes / (narrow ? 2 : row::elementBytes);
  for (Operation &op : *kernel.getBody()) {
    if (!row::isRowWork(&op))
      continue;
    size = largestChunk(op.getResult(0), size);
    for (Value input : inputsInRow(op.getResult(0)))
      size = largestChunk(input, size);
    if (auto gather = dyn_cast<row::GatherOp>(op))
      size = largestChunk(gather.getTable(), size);
  }
  return size;
}

template <typename Register>
Value readRegister(Emitter &e) {
  return arith::ExtUIOp::create(e, e.getI64Type(), Register::create(e, e.getI32Type()));
}

class CudaRows final : RowEmitter {
public:
  CudaRows(Emitter &e, row::KernelOp kernel, const KernelMemory &memory)
      : RowEmitter(e, kernel, memory), chunkSize(chooseChunk(kernel)) {
    for (const Stage &stage : schedule.stages)
      for (const Sweep &sweep : stage.sweeps)
        team = std::clamp(Emitter::lanesFor(sweep.width / chunkSize), team, warpSize);
  }

  void emit() {
    for (Value value : schedule.kept)
      keptChunks[value] = allocateChunks(value);
    for (auto [position, output] : llvm::enumerate(kernel.getOutputs()))
      if (auto reduce = output.getDefiningOp<row::ReduceOp>(); reduce && reduce.isAcrossRows() &&
                                                               row::domainOf(output).empty() &&
                                                               row::widthOf(output) > 1)
        totals[position] = {allocateTotal(output), reduce.getKind()};

    int64_t run = totals.empty() ? 1 : rowsPerSum, teams = llvm::divideCeil(rows, run);
    int64_t threads = std::min<int64_t>(llvm::alignTo(teams * team, warpSize), maxBlockSize);
    setLaunch(kernel, {{"blocks", llvm::divideCeil(teams * team, threads)}, {"threads", threads}});

    Value thread = e.plus(e.times(readRegister<NVVM::BlockIdXOp>(e), threads),
                          readRegister<NVVM::ThreadIdXOp>(e));
    Value teamIndex;
    std::tie(teamIndex, member) = e.divide(thread, team);
    Value firstLane = e.divide(e.minus(thread, member), warpSize).second;
    teamMask = arith::TruncIOp::create(
        e, e.getI32Type(), arith::ShLIOp::create(e, e.index((1LL << team) - 1), firstLane));

    Value first = e.times(teamIndex, run);
    e.when(e.below(first, e.index(rows)), [&] {
      if (totals.empty())
        return emitRow(first);
      forEachTotal([&](unsigned, const Total &total, Value) {
        e.store(e.number(row::identityOf(total.kind), chunkSize), ownChunk(total.chunks),
                chunkSize);
      });
      e.loop(first, e.least(e.plus(first, e.index(run)), e.index(rows)),
             [&](Value row) { emitRow(row); });
      forEachTotal([&](unsigned position, const Total &total, Value column) {
        RowEmitter::write(position, e.load(ownChunk(total.chunks), chunkSize),
                          {first, column, chunkSize});
      });
    });
  }

private:
  struct Chunks {
    Value first;
    int64_t stride;
  };

  /// A thread's part of an output that combines all rows.
  struct Total {
    Chunks chunks;
    row::Reduction kind;
  };

  /// Room for this thread's chunks of a row, which LLVM turns into registers.
  Chunks allocateChunks(Value value) {
    return {LLVM::AllocaOp::create(e, e.pointer(), e.getF32Type(), e.index(shareOf(value)),
                                   accessBytes),
            chunkSize};
  }

  /// Likewise, but in shared memory while that lasts: a total is live for the whole kernel, and
  /// would crowd the rows out of the registers. No other thread touches it.
  Chunks allocateTotal(Value value) {
    int64_t count = shareOf(value) * maxBlockSize;
    if (sharedBytes + count * row::elementBytes > maxSharedBytes)
      return allocateChunks(value);
    Value all = addGlobal(e, kernel.getSymName() + "_total_" + Twine(sharedBytes), count, {},
                          NVVM::kSharedMemorySpace);
    sharedBytes += count * row::elementBytes;
    return {e.advance(all, readRegister<NVVM::ThreadIdXOp>(e), chunkSize),
            maxBlockSize * chunkSize};
  }

  int64_t shareOf(Value value) const {
    return llvm::divideCeil(row::widthOf(value), team * chunkSize) * chunkSize;
  }
  Value ownChunk(Chunks chunks) { return e.advance(chunks.first, chunkIndex, chunks.stride); }

  /// Folds `visit` over this thread's chunks of a row.
  Values forEachChunk(int64_t width, Values carried,
                      function_ref<Values(Value column, ValueRange)> visit) {
    auto at = [&](Value index, ValueRange values) {
      chunkIndex = index;
      return visit(e.times(e.plus(e.times(index, team), member), chunkSize), values);
    };
    int64_t whole = width / chunkSize / team, rest = width / chunkSize % team;
    if (whole > (schedule.kept.empty() ? maxUnrolled : maxKeptElements / chunkSize))
      carried = e.loop(whole, carried, at);
    else
      for (int64_t index = 0; index < whole; ++index)
        carried = at(e.index(index), carried);
    if (rest == 0)
      return carried;
    return e.when(e.below(member, e.index(rest)), carried,
                  [&] { return at(e.index(whole), carried); });
  }

  void forEachTotal(function_ref<void(unsigned position, const Total &, Value column)> visit) {
    for (const auto &[position, total] : totals)
      forEachChunk(row::widthOf(kernel.getOutputs()[position]), {}, [&](Value column, ValueRange) {
        visit(position, total, column);
        return Values();
      });
  }

  void emitRow(Value row) {
    for (const Stage &stage : schedule.stages) {
      for (Value scalar : stage.scalars) {
        Value vector = evaluate(scalar, [&](Value input) { return scalarInput(input, row); });
        scalars[scalar] = vector;
      }
      for (const Sweep &sweep : stage.sweeps)
        for (auto [reduction, partial] : llvm::zip_equal(sweep.reductions, sweepRow(sweep, row)))
          scalars[reduction] = reduceOverTeam(*combinerAlongRow(reduction), partial);
    }
    e.when(e.below(member, e.index(1)), [&] { writeScalarOutputs(row); });
  }

  /// Gives this thread's part of each reduction.
  Values sweepRow(const Sweep &sweep, Value row) {
    return forEachChunk(sweep.width, identities(sweep, 1), [&](Value column, ValueRange partials) {
      return accumulate(sweep, partials, run(sweep, {row, column, chunkSize}));
    });
  }

  Value reduceOverTeam(row::Reduction kind, Value partial) {
    auto word = [&](int32_t value) { return e.constant(e.getI32IntegerAttr(value)); };
    for (int32_t distance = team / 2; distance > 0; distance /= 2) {
      Value other = NVVM::ShflOp::create(e, e.getF32Type(), teamMask,
                                         vector::ExtractOp::create(e, partial, 0), word(distance),
                                         word(warpSize - 1), NVVM::ShflKind::bfly, UnitAttr());
      partial = e.combine(kind, partial, e.splat(other, 1));
    }
    return partial;
  }

  Value scalarOfRow(Value scalar, Value /*row*/) override { return scalars.at(scalar); }

  Value keptAddress(Value kept, const Chunk & /*chunk*/) override {
    return ownChunk(keptChunks.at(kept));
  }

  void write(unsigned position, Value vector, const Chunk &chunk) override {
    if (!totals.contains(position))
      return RowEmitter::write(position, vector, chunk);
    auto [chunks, kind] = totals[position];
    e.store(e.combine(kind, e.load(ownChunk(chunks), chunkSize), vector), ownChunk(chunks),
            chunkSize);
  }

  void combineInto(Value address, Value vector, int64_t count, row::Reduction kind) override {
    auto operation =
        kind == row::Reduction::Sum ? LLVM::AtomicBinOp::fadd : LLVM::AtomicBinOp::fmaximum;
    for (int64_t lane = 0; lane < count; ++lane)
      LLVM::AtomicRMWOp::create(e, operation, e.advance(address, lane),
                                vector::ExtractOp::create(e, vector, lane),
                                LLVM::AtomicOrdering::monotonic);
  }

  int64_t chunkSize, team = 1, sharedBytes = 0;
  /// This thread's place in its team, the team's lanes in the warp, and the chunk being swept.
  Value member, teamMask, chunkIndex;
  DenseMap<Value, Value> scalars;
  DenseMap<Value, Chunks> keptChunks;
  llvm::MapVector<unsigned, Total> totals;
};

void generate(ModuleOp code, row::KernelOp kernel) {
  Builder types(kernel);
  Type pointer = LLVM::LLVMPointerType::get(kernel.getContext(), NVVM::kGlobalMemorySpace);
  SmallVector<Type> arguments;
  for (unsigned left = bufferCount(kernel); left > 0; --left)
    arguments.append({pointer, types.getI64Type()});
  Block *entry = addFunction(code, kernel, arguments);
  Operation *function = entry->getParentOp();
  function->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(), types.getUnitAttr());
  // Without these, ptxas spills registers to fit more blocks on a multiprocessor.
  function->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(),
                    types.getDenseI32ArrayAttr(maxBlockSize));
  function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(), types.getI32IntegerAttr(1));

  Emitter e(entry, /*aligned=*/true);
  Value slot = readRegister<NVVM::BlockIdYOp>(e);
  auto buffer = [&](unsigned position) -> Value {
    Value bytes = arith::MulIOp::create(e, slot, entry->getArgument(2 * position + 1));
    return LLVM::GEPOp::create(e, pointer, e.getI8Type(), entry->getArgument(2 * position), bytes);
  };
  KernelMemory memory(e, kernel, buffer, NVVM::kGlobalMemorySpace);
  CudaRows(e, kernel, memory).emit();
}

struct GenerateCuda : impl::GenerateCudaBase<GenerateCuda> {
  void runOnOperation() override {
    ModuleOp code = addCodeModule(getOperation());
    for (auto kernel : getOperation().getOps<row::KernelOp>())
      if (!kernel.getContraction())
        generate(code, kernel);
  }
};

} // namespace
} // namespace loop::codegen
