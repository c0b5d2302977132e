// Attention on a CPU, one head and one block of queries at a time.
//
// The queries lie along the lanes, and the keys go down the rows. The softmax then reduces down
// columns, with no work across lanes, and keys and values are read where they lie. Only the block
// of queries and its results are transposed. Scores never leave the workspace.
#include "compiler/Codegen/Cpu/Product.h"
#include "compiler/Dialect/Row/Access.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;

namespace loop::codegen {
namespace {

using row::Function;

/// Transposes as many vectors as each has lanes, by interleaving their halves again and again.
Values transposeSquare(Emitter &e, Values vectors) {
  int64_t lanes = vectors.size(), half = lanes / 2;
  for (int64_t round = 1; round < lanes; round *= 2) {
    Values next;
    for (int64_t i = 0; i < lanes; ++i)
      next.push_back(e.shuffle(vectors[i / 2], vectors[i / 2 + half], lanes, [&](int64_t lane) {
        return i % 2 * half + lane / 2 + lane % 2 * lanes;
      }));
    vectors = next;
  }
  return vectors;
}

/// 2 ^ (score - bound), to within 2e-7. Since that is at most 1, it takes half the work of `exp`.
Value relativeWeight(Emitter &e, Value score, Value bound) {
  constexpr std::array<float, 6> polynomial = {1.3264727e-3F, 9.6715130e-3F, 5.5507336e-2F,
                                               0.24022242F,   0.69314700F,   1};
  int64_t lanes = Emitter::lanesOf(score);
  Value x = e.apply(Function::Sub, {score, bound}), lowest = e.number(-127, lanes);
  x = arith::SelectOp::create(e, arith::CmpFOp::create(e, arith::CmpFPredicate::OLT, x, lowest),
                              lowest, x);
  // Adding this rounds x to a whole number, and leaves that as a biased exponent in the low bits.
  Value rounder = e.number(0x1.8p23F + 127, lanes), rounded = e.apply(Function::Add, {x, rounder});
  Value fraction = e.apply(Function::Sub, {x, e.apply(Function::Sub, {rounded, rounder})});
  Value exponent = arith::ShLIOp::create(e, arith::BitcastOp::create(e, e.words(lanes), rounded),
                                         e.word(23, lanes));
  Value power = e.number(polynomial.front(), lanes);
  for (float coefficient : llvm::drop_begin(polynomial))
    power = math::FmaOp::create(e, power, fraction, e.number(coefficient, lanes));
  return e.apply(Function::Mul, {power, arith::BitcastOp::create(e, e.floats(lanes), exponent)});
}

class Attention {
public:
  template <typename Op>
  Attention(CpuKernel &kernel, Op op)
      : kernel(kernel), e(kernel.e), lanes(kernel.unit.lanes),
        queries(row::shapeOf(op.getQuery())[0]), keys(row::shapeOf(op.getKey())[0]),
        heads(row::shapeOf(op.getQuery())[1]), width(row::widthOf(op.getQuery())),
        block(tileWidth(kernel.unit, queries)), blocks(llvm::divideCeil(queries, block)),
        scale(op.getScale().convertToFloat()),
        dropout(op.getDropout().value_or(APFloat(0.0F)).convertToFloat()), mask(op.getMask()),
        noise(op.getNoise()) {}

  int64_t emitForward(row::AttentionOp op) {
    e.loop(kernel.begin, kernel.end, [&](Value tile) {
      Value index;
      std::tie(head, index) = e.divide(tile, blocks);
      enterBlock(index);

      Matrix weights = allocate(keys), mixed = allocate(width), inverseSums = allocateRow();
      scores(op, weights);
      exponentiate(weights, inverseSums);
      Product(kernel, width, block)
          .emitAll(input(op.getValue()).transposed(), weights, e.index(keys),
                   [&](const Piece &piece) {
                     piece.storeIn(
                         e, mixed,
                         e.apply(Function::Mul, {piece.vector, piece.loadFrom(e, inverseSums)}));
                   });
      transposeOut(mixed, output(0));
    });
    return heads * blocks;
  }

  /// Each block adds to the gradients of all of a head's keys, so a tile is a whole head.
  int64_t emitBackward(row::AttentionBackwardOp op) {
    e.loop(kernel.begin, kernel.end, [&](Value tile) {
      head = tile;
      for (unsigned position : {1, 2})
        clear(output(position));
      e.loop(blocks, [&](Value index) {
        enterBlock(index);
        backwardBlock(op);
      });
    });
    return heads;
  }

private:
  void enterBlock(Value index) {
    first = e.times(index, block);
    count = e.least(e.minus(e.index(queries), first), e.index(block));
  }

  /// Keys times the block's scaled queries, as powers of two.
  template <typename Op>
  void scores(Op op, const Matrix &target) {
    Matrix query = transposeIn(input(op.getQuery()), scale * std::numbers::log2e_v<float>);
    Product(kernel, keys, block)
        .emitAll(input(op.getKey()), query, e.index(width),
                 [&](const Piece &piece) { piece.storeIn(e, target, piece.vector); });
    if (!mask)
      return;
    forEachWeight([&](Value key, int64_t column) {
      Value seen =
          e.apply(Function::Select, {forWeight(mask, key, column), load(target, key, column),
                                     e.number(-INFINITY, lanes)});
      e.store(seen, address(target, key, column), lanes);
    });
  }

  /// The mask or the noise for a vector of weights.
  Value forWeight(Value operand, Value key, int64_t column) {
    row::Access access = *row::Access::of(operand);
    Value base = e.advance(kernel.memory.input(access.root), access.offset);
    if (access.axes.size() == 3)
      base = e.advance(base, head, access.axes[0].stride);
    Matrix matrix{e.advance(base, first), access.axes.end()[-2].stride};
    return e.loadMasked(address(matrix, key, column), isQuery(column));
  }

  /// What dropout leaves of a vector of weights, or of their gradients.
  Value kept(Value vector, Value key, int64_t column) {
    if (!noise)
      return vector;
    Value dropped =
        e.apply(Function::Lt, {forWeight(noise, key, column), e.number(dropout, lanes)});
    return e.apply(Function::Select,
                   {dropped, e.number(0, lanes), times(vector, 1 / (1 - dropout))});
  }

  /// The softmax, but for its division, and the log of each sum.
  void exponentiate(const Matrix &weights, const Matrix &inverseSums) {
    // Both bounds are for a query that sees no key.
    const float lowest = mask ? -1e38F : -INFINITY, leastSum = mask ? 1e-30F : 0;
    Values largest = downColumns(keys, lowest, [&](Value key, int64_t column, Value most) {
      // A NaN that this passes over still reaches the sum.
      Value score = load(weights, key, column);
      return arith::SelectOp::create(
          e, arith::CmpFOp::create(e, arith::CmpFPredicate::OGT, most, score), most, score);
    });
    Values sums = downColumns(keys, leastSum, [&](Value key, int64_t column, Value sum) {
      Value weight = relativeWeight(e, load(weights, key, column), largest[column / lanes]);
      e.store(kept(weight, key, column), address(weights, key, column), lanes);
      return e.apply(Function::Add, {sum, weight});
    });
    for (int64_t column = 0; column < block; column += lanes) {
      Value sum = sums[column / lanes];
      e.store(e.apply(Function::Div, {e.number(1, lanes), sum}),
              e.advance(inverseSums.data, column), lanes);
      Value logSum =
          e.apply(Function::Add, {times(largest[column / lanes], std::numbers::ln2_v<float>),
                                  e.apply(Function::Log, sum)});
      e.storeMasked(logSum, logSumAddress(kernel.memory.output(1), column), isQuery(column));
    }
  }

  void backwardBlock(row::AttentionBackwardOp op) {
    // Through a softmax, each weight's gradient is taken relative to their weighted mean, which is
    // the inner product of the output and its gradient.
    Matrix gradient = transposeIn(input(op.getOutputGradient()), 1);
    Matrix result = transposeIn(input(op.getOutput()), 1);
    Values products = downColumns(width, 0, [&](Value row, int64_t column, Value sum) {
      Value term = e.apply(Function::Mul, {load(gradient, row, column), load(result, row, column)});
      return e.apply(Function::Add, {sum, term});
    });
    Matrix means = allocateRow(), logSums = allocateRow();
    for (int64_t column = 0; column < block; column += lanes) {
      e.store(products[column / lanes], e.advance(means.data, column), lanes);
      Value saved = logSumAddress(kernel.memory.input(op.getLogSum()), column);
      e.store(times(e.loadMasked(saved, isQuery(column)), std::numbers::log2e_v<float>),
              e.advance(logSums.data, column), lanes);
    }

    Matrix weights = allocate(keys), scoreGradients = allocate(keys);
    scores(op, weights);
    forEachWeight([&](Value key, int64_t column) {
      Value weight = relativeWeight(e, load(weights, key, column), load(logSums, key, column));
      e.store(weight, address(weights, key, column), lanes);
    });
    auto throughSoftmax = [&](Value ofWeight, Value weight, Value mean) {
      return e.apply(Function::Mul,
                     {e.apply(Function::Sub, {ofWeight, mean}), times(weight, scale)});
    };
    Product(kernel, keys, block)
        .emitAll(input(op.getValue()), gradient, e.index(width), [&](const Piece &piece) {
          piece.storeIn(e, scoreGradients,
                        noise ? piece.vector
                              : throughSoftmax(piece.vector, piece.loadFrom(e, weights),
                                               piece.loadFrom(e, means)));
        });
    if (noise)
      forEachWeight([&](Value key, int64_t column) {
        Value weight = load(weights, key, column);
        Value ofWeight = kept(load(scoreGradients, key, column), key, column);
        e.store(throughSoftmax(ofWeight, weight, load(means, key, column)),
                address(scoreGradients, key, column), lanes);
        e.store(kept(weight, key, column), address(weights, key, column), lanes);
      });

    auto addOverQueries = [&](const Matrix &lhs, Value rhs, const Matrix &sum) {
      Product(kernel, keys, width)
          .emitAll(lhs, input(rhs).from(e, first, e.index(0)), count,
                   [&](const Piece &piece) { piece.addTo(e, sum); });
    };
    addOverQueries(scoreGradients, op.getQuery(), output(1));
    addOverQueries(weights, op.getOutputGradient(), output(2));
    Product(kernel, width, block)
        .emitAll(input(op.getKey()).transposed(), scoreGradients, e.index(keys),
                 [&](const Piece &piece) { piece.storeIn(e, result, piece.vector); });
    transposeOut(result, output(0));
  }

  Value times(Value vector, float factor) {
    return e.apply(Function::Mul, {vector, e.number(factor, lanes)});
  }

  /// Folds `step` down each vector of columns of the block.
  Values downColumns(int64_t rows, float initial,
                     function_ref<Value(Value row, int64_t column, Value carried)> step) {
    Values start(block / lanes, e.number(initial, lanes));
    return e.loop(rows, start, [&](Value row, ValueRange carried) {
      Values next;
      for (Value value : carried)
        next.push_back(step(row, next.size() * lanes, value));
      return next;
    });
  }

  void forEachWeight(function_ref<void(Value key, int64_t column)> body) {
    e.loop(keys, [&](Value key) {
      for (int64_t column = 0; column < block; column += lanes)
        body(key, column);
    });
  }

  /// Visits the block in squares of `lanes` queries by up to `lanes` channels.
  void forEachSquare(function_ref<void(Value query, Value channel, int64_t channels)> body) {
    e.loop(block / lanes, [&](Value i) {
      Value query = e.times(i, lanes);
      e.loop(width / lanes, [&](Value j) { body(query, e.times(j, lanes), lanes); });
      if (int64_t rest = width % lanes)
        body(query, e.index(width - rest), rest);
    });
  }

  /// Lanes past the last query repeat it.
  Matrix transposeIn(const Matrix &source, float factor) {
    Matrix target = allocate(width);
    forEachSquare([&](Value query, Value channel, int64_t channels) {
      Values rows;
      for (int64_t i = 0; i < lanes; ++i) {
        Value row = e.least(e.plus(e.plus(first, query), e.index(i)), e.index(queries - 1));
        rows.push_back(e.load(source.from(e, row, channel).data, channels, lanes));
      }
      Values columns = transposeSquare(e, rows);
      for (int64_t i = 0; i < channels; ++i)
        e.store(times(columns[i], factor),
                e.advance(target.from(e, channel, query).data, i * block), lanes);
    });
    return target;
  }

  void transposeOut(const Matrix &source, const Matrix &target) {
    Value square = kernel.allocate(lanes * lanes);
    forEachSquare([&](Value query, Value channel, int64_t channels) {
      Values columns(lanes, e.number(0, lanes));
      for (int64_t i = 0; i < channels; ++i)
        columns[i] = e.load(e.advance(source.from(e, channel, query).data, i * block), lanes);
      for (auto [i, row] : llvm::enumerate(transposeSquare(e, columns)))
        e.store(row, e.advance(square, i * lanes), lanes);
      Matrix corner = target.from(e, e.plus(first, query), channel);
      e.loop(e.index(0), e.least(e.minus(count, query), e.index(lanes)), [&](Value i) {
        e.store(e.load(e.advance(square, i, lanes), lanes), address(corner, i, 0), channels);
      });
    });
  }

  void clear(const Matrix &matrix) {
    e.loop(keys, [&](Value key) {
      for (int64_t channel = 0; channel < width; channel += lanes)
        e.store(e.number(0, lanes), address(matrix, key, channel),
                std::min(lanes, width - channel));
    });
  }

  /// The current head's [tokens, width].
  Matrix headOf(const row::Access &access, Value base) {
    return {e.advance(e.advance(base, access.offset), head, access.axes[1].stride),
            access.axes[0].stride};
  }
  Matrix input(Value value) {
    row::Access access = *row::Access::of(value);
    return headOf(access, kernel.memory.input(access.root));
  }
  Matrix output(unsigned position) {
    return headOf(row::Access::dense(kernel.op.getOutputs()[position]),
                  kernel.memory.output(position));
  }

  /// With a column for each query of the block.
  Matrix allocate(int64_t rows) { return {kernel.allocate(rows * block), block}; }
  /// One row, which stands for every row.
  Matrix allocateRow() { return {kernel.allocate(block), 0}; }

  Value address(const Matrix &matrix, Value row, int64_t column) {
    return matrix.from(e, row, e.index(column)).data;
  }
  Value load(const Matrix &matrix, Value row, int64_t column) {
    return e.load(address(matrix, row, column), lanes);
  }
  Value logSumAddress(Value base, int64_t column) {
    return address({e.advance(base, first), queries}, head, column);
  }
  Value isQuery(int64_t column) {
    return e.below(e.steps(e.plus(first, e.index(column)), lanes), e.word(queries, lanes));
  }

  CpuKernel &kernel;
  Emitter &e;
  int64_t lanes, queries, keys, heads, width, block, blocks;
  float scale, dropout;
  Value mask, noise; ///< Either may be null.
  /// The current head, and the first query and number of queries in the current block.
  Value head, first, count;
};

} // namespace

int64_t emitAttention(CpuKernel &kernel, row::AttentionOp op) {
  return Attention(kernel, op).emitForward(op);
}

int64_t emitAttention(CpuKernel &kernel, row::AttentionBackwardOp op) {
  return Attention(kernel, op).emitBackward(op);
}

} // namespace loop::codegen
