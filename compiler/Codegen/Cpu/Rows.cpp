// Row work on a CPU. A tile is a few rows that stay in the first-level cache. Sweeps put a row's
// columns in the lanes; scalar work puts the tile's rows there, so that one square root or arc
// cosine serves them all.
#include "compiler/Codegen/Cpu/CpuKernel.h"
#include "compiler/Codegen/RowEmitter.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace loop::codegen {
namespace {

constexpr int64_t tileCacheBytes = 40 << 10, maxHeight = 32, quad = 4;

/// Roughly, the instructions for one vector of a sweep.
int64_t costOf(const Sweep &sweep, row::KernelOp kernel) {
  using row::Function;
  int64_t cost = sweep.reductions.size();
  for (Value value : sweep.computed) {
    auto map = value.getDefiningOp<row::MapOp>();
    bool approximated =
        map && map.getFunction() >= Function::Exp && map.getFunction() <= Function::Sigmoid;
    cost += approximated ? 20 : 1;
  }
  // A draw is long, but all one chain.
  return kernel.getOps<row::DrawOp>().empty() ? cost + sweep.outputs.size() : 20;
}

class CpuRows final : RowEmitter {
public:
  explicit CpuRows(CpuKernel &cpu) : RowEmitter(cpu.e, cpu.op, cpu.memory), cpu(cpu) {}

  int64_t emit() {
    height = chooseHeight();
    for (Value value : schedule.kept)
      keptRows[value] = cpu.allocate(height * paddedWidth(value));

    // Threads share the kernel by rows, unless those combine into one output.
    bool isShared = rows > height && llvm::none_of(kernel.getOutputs(), [](Value output) {
                      return row::combinerAcrossRows(output).has_value();
                    });
    if (!isShared) {
      e.loop(llvm::divideCeil(rows, height),
             [&](Value tile) { emitTile(e.times(tile, height), e.index(rows)); });
      return 1;
    }
    Value count = e.plus(e.minus(cpu.end, cpu.begin), e.index(height - 1));
    e.loop(e.index(0), e.divide(count, height).first,
           [&](Value tile) { emitTile(e.plus(cpu.begin, e.times(tile, height)), cpu.end); });
    return rows;
  }

private:
  /// Scalar work is a long chain that little else overlaps, so a tile has as many rows as fit.
  int64_t chooseHeight() {
    int64_t rowBytes = 1;
    Block *body = kernel.getBody();
    for (Value value : llvm::concat<const Value>(Values(body->getArguments()),
                                                 Values(kernel.getOutputs()), schedule.kept))
      if (row::countOf(row::domainOf(value)) > 1)
        rowBytes += row::bytesOf(value) / rows;
    int64_t fitting = llvm::bit_floor<uint64_t>(std::max<int64_t>(tileCacheBytes / rowBytes, 4));
    return std::min({fitting, maxHeight, Emitter::lanesFor(rows)});
  }

  int64_t paddedWidth(Value value) const {
    return llvm::alignTo(row::widthOf(value), cpu.unit.lanes);
  }

  void forEachRow(function_ref<void(Value row)> body) {
    if (rows == 1)
      return body(first);
    e.loop(first, last, body);
  }

  void emitTile(Value begin, Value limit) {
    first = begin;
    last = e.least(e.plus(first, e.index(height)), limit);
    readScalars();
    for (const Stage &stage : schedule.stages) {
      for (Value scalar : stage.scalars)
        define(scalar, evaluate(scalar, [&](Value input) { return scalars.at(input); }));
      for (const Sweep &sweep : stage.sweeps)
        emitSweep(sweep);
    }
    if (!schedule.scalarOutputs.empty())
      forEachRow([&](Value row) { writeScalarOutputs(row); });
  }

  /// Brings the leaves of scalar work into lanes.
  void readScalars() {
    llvm::MapVector<Value, Value> varying;
    for (const Stage &stage : schedule.stages)
      for (Value scalar : stage.scalars)
        for (Value input : inputsInRow(scalar)) {
          if (!isLeaf(input) || scalars.contains(input) || varying.contains(input))
            continue;
          if (row::domainOf(input).empty())
            scalars[input] = e.splat(fetch(input, scalarAt(first)), height);
          else
            varying[input] = cpu.allocate(height);
        }
    if (varying.empty())
      return;
    forEachRow([&](Value row) {
      for (auto [leaf, lanes] : varying)
        e.store(fetch(leaf, scalarAt(row)), e.advance(lanes, e.minus(row, first)), 1);
    });
    for (auto [leaf, lanes] : varying)
      scalars[leaf] = e.load(lanes, height);
  }

  /// Sweeps and outputs take scalars one row at a time, from memory.
  void define(Value scalar, Value vector) {
    scalars[scalar] = vector;
    if (llvm::all_of(scalar.getUsers(), [](Operation *user) {
          return !isa<row::YieldOp>(user) && row::widthOf(user->getResult(0)) == 1;
        }))
      return;
    e.store(vector, scalarRows[scalar] = cpu.allocate(height), height);
  }

  void emitSweep(const Sweep &sweep) {
    int64_t lanes = std::min(cpu.unit.lanes, Emitter::lanesFor(sweep.width));
    auto partials =
        llvm::map_to_vector(sweep.reductions, [&](Value) { return cpu.allocate(height * lanes); });
    forEachRow([&](Value row) {
      for (auto [partial, address] : llvm::zip_equal(sweepRow(sweep, row, lanes), partials))
        e.store(partial, e.advance(address, e.minus(row, first), lanes), lanes);
    });
    for (auto [reduction, address] : llvm::zip_equal(sweep.reductions, partials))
      define(reduction, reduceEachRow(*combinerAlongRow(reduction), address, lanes));
  }

  /// Gives a vector of `lanes` partial results for each reduction.
  Values sweepRow(const Sweep &sweep, Value row, int64_t lanes) {
    // Light work is unrolled, to hide latency. Heavy work hides its own, and compiles slowly.
    int64_t cost = costOf(sweep, kernel), vectors = cost > 24 ? 1 : cost > 12 ? 2 : 4;
    int64_t step = std::min(vectors, cpu.unit.tileVectors()) * cpu.unit.lanes;
    int64_t column = sweep.width / step * step;

    Values partials = identities(sweep, lanes);
    if (column > 0)
      partials =
          accumulate(sweep, partials,
                     e.loop(column / step, identities(sweep, step), [&](Value i, ValueRange sums) {
                       return accumulate(sweep, sums, run(sweep, {row, e.times(i, step), step}));
                     }));
    while (column < sweep.width) {
      uint64_t left = sweep.width - column;
      int64_t count = std::cmp_less(left, lanes) ? left : llvm::bit_floor(left);
      partials = accumulate(sweep, partials, run(sweep, {row, e.index(column), count}));
      column += count;
    }
    return partials;
  }

  /// From a vector for each row to a lane for each, by adding neighbouring lanes of two at a time.
  Value reduceEachRow(row::Reduction kind, Value address, int64_t lanes) {
    int64_t size = std::min(cpu.unit.lanes, height * lanes);
    Values vectors;
    for (int64_t offset = 0; offset < height * lanes; offset += size)
      vectors.push_back(e.load(e.advance(address, offset), size));
    // Shuffles within a quad of lanes are the cheapest. So where each row has a vector to itself,
    // two rounds of those gather four rows in each quad, and the other rounds move whole quads.
    int64_t grain = lanes == size && lanes > quad && height >= quad ? quad : 1;
    for (int64_t round = 1; round < lanes; round *= 2) {
      bool paired = vectors.size() > 1;
      size = paired ? size : size / 2;
      auto source = [&](int64_t lane, int64_t odd) {
        if (round < grain)
          return lane / quad * quad + lane % 2 * 2 + odd + lane % quad / 2 * size;
        return (lane / grain * 2 + odd) * grain + lane % grain;
      };
      Values next;
      for (size_t i = 0; i < vectors.size(); i += 2) {
        auto alternate = [&](int64_t odd) {
          return e.shuffle(vectors[i], vectors[i + paired], size,
                           [&](int64_t lane) { return source(lane, odd); });
        };
        Value even = alternate(0);
        next.push_back(e.combine(kind, even, alternate(1)));
      }
      vectors = next;
    }
    for (; vectors.size() > 1; size *= 2) {
      for (size_t i = 0; i < vectors.size(); i += 2)
        vectors[i / 2] = e.shuffle(vectors[i], vectors[i + 1], 2 * size, std::identity());
      vectors.truncate(vectors.size() / 2);
    }
    return vectors.front();
  }

  // A mask here is either a constant or wholly computed. LLVM 21 miscompiles a mixture of the two
  // on AVX2, so rows that are out of bounds are read and then discarded.
  Value readColumns(const row::Access &access, Value start, const Chunk &chunk,
                    Value valid) override {
    const row::Access::Axis &axis = access.axes.back();
    int64_t lanes = Emitter::lanesFor(chunk.count);
    auto loadFrom = [&](Value column, int64_t count) {
      Value address = addressOf(access, start, column);
      if (count == 1 || axis.stride == 1)
        return e.loadInput(address, e.getF32Type(), count);
      return e.loadMasked(address, e.firstLanes(count, Emitter::lanesFor(count)), axis.stride);
    };

    Value vector;
    if (!axis.isBounded() || (axis.begin % lanes == 0 && axis.end % lanes == 0)) {
      // The chunk is all inside or all outside.
      vector = loadFrom(confine(chunk.column, axis, valid), chunk.count);
    } else if (std::optional<int64_t> column = getConstantIntValue(chunk.column)) {
      // The part inside is known, so it is loaded and moved into its lanes.
      int64_t skipped = std::max<int64_t>(axis.begin - *column, 0);
      int64_t inside = std::min(axis.end - *column, chunk.count) - skipped;
      if (inside <= 0)
        return e.number(0, lanes);
      Value part = loadFrom(e.index(*column + skipped), inside);
      int64_t padding = Emitter::lanesOf(part);
      vector = e.shuffle(part, e.number(0, padding), lanes, [&](int64_t lane) {
        return lane >= skipped && lane < skipped + inside ? lane - skipped : padding;
      });
    } else {
      vector = e.loadMasked(addressOf(access, start, chunk.column),
                            isWithin(e.steps(chunk.column, lanes), axis), axis.stride);
    }
    return e.zeroUnless(valid, vector);
  }

  Value scalarOfRow(Value scalar, Value row) override {
    return e.load(e.advance(scalarRows.at(scalar), e.minus(row, first)), 1);
  }

  Value keptAddress(Value kept, const Chunk &chunk) override {
    Value start = e.advance(keptRows.at(kept), e.minus(chunk.row, first), paddedWidth(kept));
    return e.advance(start, chunk.column);
  }

  CpuKernel &cpu;
  int64_t height = 0;
  /// The rows of the current tile.
  Value first, last;
  /// Lanes past `last` hold leftovers, which reach no other lane and no output.
  DenseMap<Value, Value> scalars;
  DenseMap<Value, Value> scalarRows, keptRows;
};

} // namespace

int64_t emitRows(CpuKernel &kernel) { return CpuRows(kernel).emit(); }

} // namespace loop::codegen
