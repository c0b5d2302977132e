#include "compiler/Codegen/Random.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/Support/xxhash.h"

#include <numbers>

using namespace mlir;

namespace loop::codegen {

using row::Function;
using Words = std::array<Value, 2>;

/// Threefry-2x32 with 20 rounds (Salmon et al., 2011). It needs no wide multiply, so it vectorises
/// on any target.
static Words threefry(Emitter &e, Words key, Words x) {
  constexpr std::array<uint32_t, 8> rotations = {13, 15, 26, 6, 17, 29, 16, 24};
  auto word = [&](uint32_t value) { return e.word(value, Emitter::lanesOf(x[0])); };
  auto mix = [&](Value a, Value b) -> Value { return arith::XOrIOp::create(e, a, b); };
  std::array<Value, 3> schedule = {key[0], key[1], mix(mix(key[0], key[1]), word(0x1BD11BDA))};
  auto inject = [&](uint32_t count) {
    x[0] = e.plus(x[0], schedule[count % 3]);
    x[1] = e.plus(x[1], e.plus(schedule[(count + 1) % 3], word(count)));
  };

  inject(0);
  for (uint32_t round = 0; round < 20; ++round) {
    uint32_t by = rotations[round % 8];
    x[0] = e.plus(x[0], x[1]);
    Value high = arith::ShLIOp::create(e, x[1], word(by));
    Value low = arith::ShRUIOp::create(e, x[1], word(32 - by));
    x[1] = mix(x[0], arith::OrIOp::create(e, high, low));
    if (round % 4 == 3)
      inject(round / 4 + 1);
  }
  return x;
}

/// The middle of one of 2^23 equal parts of (0, 1).
static Value toUniform(Emitter &e, Value bits) {
  int64_t lanes = Emitter::lanesOf(bits);
  Value part = arith::SIToFPOp::create(e, e.floats(lanes),
                                       arith::ShRUIOp::create(e, bits, e.word(9, lanes)));
  return e.apply(Function::Mul,
                 {e.apply(Function::Add, {part, e.number(0.5, lanes)}), e.number(0x1p-23, lanes)});
}

Value emitDraw(Emitter &e, row::DrawOp draw, Words key, Value counter, Value positions) {
  int64_t lanes = Emitter::lanesOf(positions);
  uint64_t site = llvm::xxh3_64bits(draw.getSite());
  for (auto [i, half] : llvm::enumerate(key))
    half = arith::XOrIOp::create(e, e.splat(arith::BitcastOp::create(e, e.words(1), half), lanes),
                                 e.word(site >> (32 * i), lanes));
  Value count = e.splat(arith::FPToSIOp::create(e, e.words(1), counter), lanes);
  Words bits = threefry(e, key, {positions, count});

  Value uniform = toUniform(e, bits[0]);
  if (draw.getDistribution() == row::Distribution::Uniform)
    return uniform;
  // Box and Muller's transform.
  auto scaled = [&](Value x, float by) { return e.apply(Function::Mul, {x, e.number(by, lanes)}); };
  Value radius = e.apply(Function::Sqrt, scaled(e.apply(Function::Log, uniform), -2));
  Value angle = scaled(toUniform(e, bits[1]), 2 * std::numbers::pi_v<float>);
  return e.apply(Function::Mul, {radius, e.apply(Function::Cos, angle)});
}

} // namespace loop::codegen
