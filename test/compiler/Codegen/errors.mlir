// RUN: loop-opt %s --row-generate-cpu --verify-diagnostics

row.kernel @unpacked accumulates [false] {
^bb0(%x: tensor<12x5xf32>, %w: tensor<64x5xf32>):
  %t = "row.transpose"(%w) <{permutation = array<i64: 1, 0>}> : (tensor<64x5xf32>) -> tensor<5x64xf32>
  // expected-error @+1 {{needs 'loop-pack-weights' to lay out its right operand}}
  %y = row.matmul %x, %t : (tensor<12x5xf32>, tensor<5x64xf32>) -> tensor<12x64xf32>
  row.yield %y : tensor<12x64xf32>
}
