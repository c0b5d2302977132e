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
/// Floats in a 16-byte access.
constexpr int64_t wideChunk = 4;
/// Beyond this many chunks a thread, a sweep is a loop, and what it keeps goes to local memory.
constexpr int64_t maxUnrolled = 4;

/// Whether each wide chunk of this value is aligned, and wholly inside or outside its bounds.
bool allowsWideChunks(Value value) {
  if (row::widthOf(value) == 1)
    return true;
  row::Access access = *row::Access::of(value);
  const row::Access::Axis &last = access.axes.back();
  SmallVector<int64_t> multiples = {access.offset, last.size, last.begin, last.end};
  for (const row::Access::Axis &axis : ArrayRef(access.axes).drop_back())
    multiples.push_back(axis.size == 1 ? 0 : axis.stride);
  return last.stride == 1 && llvm::all_of(multiples, [](int64_t n) { return n % wideChunk == 0; });
}

template <typename Register>
Value readRegister(Emitter &e) {
  return arith::ExtUIOp::create(e, e.getI64Type(), Register::create(e, e.getI32Type()));
}

class CudaRows final : RowEmitter {
public:
  CudaRows(Emitter &e, row::KernelOp kernel, const KernelMemory &memory)
      : RowEmitter(e, kernel, memory) {
    for (Operation &op : *kernel.getBody()) {
      if (!row::isRowWork(&op))
        continue;
      auto accessed = inputsInRow(op.getResult(0));
      accessed.push_back(op.getResult(0));
      if (auto gather = dyn_cast<row::GatherOp>(op))
        accessed.push_back(gather.getTable());
      if (!llvm::all_of(accessed, allowsWideChunks))
        chunkSize = 1;
    }
    for (const Stage &stage : schedule.stages)
      for (const Sweep &sweep : stage.sweeps)
        team = std::clamp(Emitter::lanesFor(sweep.width / chunkSize), team, warpSize);
  }

  void emit() {
    int64_t threads = std::min<int64_t>(llvm::alignTo(rows * team, warpSize), maxBlockSize);
    int64_t rowsInBlock = threads / team;
    setLaunch(kernel, {{"blocks", llvm::divideCeil(rows, rowsInBlock)}, {"threads", threads}});

    for (Value value : schedule.kept)
      keptChunks[value] = LLVM::AllocaOp::create(e, e.pointer(), e.getF32Type(),
                                                 e.index(chunksOf(row::widthOf(value)) * chunkSize),
                                                 wideChunk * row::elementBytes);
    Value thread = readRegister<NVVM::ThreadIdXOp>(e), rowInBlock;
    std::tie(rowInBlock, member) = e.divide(thread, team);
    Value firstLane = e.divide(e.minus(thread, member), warpSize).second;
    teamMask = arith::TruncIOp::create(
        e, e.getI32Type(), arith::ShLIOp::create(e, e.index((1LL << team) - 1), firstLane));

    Value row = e.plus(e.times(readRegister<NVVM::BlockIdXOp>(e), rowsInBlock), rowInBlock);
    e.when(e.below(row, e.index(rows)), [&] { emitRow(row); });
  }

private:
  int64_t chunksOf(int64_t width) const { return llvm::divideCeil(width, team * chunkSize); }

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
    auto runChunk = [&](Value index, ValueRange partials) {
      chunkIndex = index;
      Value column = e.times(e.plus(e.times(index, team), member), chunkSize);
      return accumulate(sweep, partials, run(sweep, {row, column, chunkSize}));
    };
    int64_t whole = sweep.width / chunkSize / team, rest = sweep.width / chunkSize % team;
    Values partials = identities(sweep, 1);
    if (whole > maxUnrolled)
      partials = e.loop(whole, partials, runChunk);
    else
      for (int64_t index = 0; index < whole; ++index)
        partials = runChunk(e.index(index), partials);
    if (rest == 0)
      return partials;
    return e.when(e.below(member, e.index(rest)), partials,
                  [&] { return runChunk(e.index(whole), partials); });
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
    return e.advance(keptChunks.at(kept), chunkIndex, chunkSize);
  }

  void combineInto(Value address, Value vector, int64_t count, row::Reduction kind) override {
    auto operation =
        kind == row::Reduction::Sum ? LLVM::AtomicBinOp::fadd : LLVM::AtomicBinOp::fmaximum;
    for (int64_t lane = 0; lane < count; ++lane)
      LLVM::AtomicRMWOp::create(e, operation, e.advance(address, lane),
                                vector::ExtractOp::create(e, vector, lane),
                                LLVM::AtomicOrdering::monotonic);
  }

  int64_t chunkSize = wideChunk, team = 1;
  /// This thread's place in its team, the team's lanes in the warp, and the chunk being swept.
  Value member, teamMask, chunkIndex;
  DenseMap<Value, Value> scalars, keptChunks;
};

void generate(ModuleOp code, row::KernelOp kernel) {
  Builder types(kernel);
  Type pointer = LLVM::LLVMPointerType::get(kernel.getContext(), NVVM::kGlobalMemorySpace);
  SmallVector<Type> arguments;
  for (unsigned left = bufferCount(kernel); left > 0; --left)
    arguments.append({pointer, types.getI64Type()});
  Block *entry = addFunction(code, kernel, arguments);
  entry->getParentOp()->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(), types.getUnitAttr());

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
