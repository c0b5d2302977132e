// RUN: loop-opt %S/Inputs/kernels.mlir --row-generate-cpu='lanes=16 registers=32' | FileCheck %s
// RUN: loop-opt %S/Inputs/kernels.mlir --row-generate-cpu='lanes=8 registers=16' | FileCheck %s --check-prefix=AVX2
// RUN: loop-opt %s --row-generate-cpu --verify-diagnostics

// Threads share row work by rows, unless those add into one output.
// CHECK: row.kernel @retract {{.*}} {tiles = 40 : i64
// CHECK: row.kernel @column_sums {{.*}} {tiles = 1 : i64
// CHECK: row.kernel @product {{.*}} {tiles = 2 : i64
// CHECK: row.kernel @attend {{.*}} {tiles = 3 : i64

// One square root serves all the rows of a tile.
// CHECK-LABEL: llvm.func @retract
// CHECK: arith.mulf {{.*}} : vector<64xf32>
// CHECK: math.rsqrt {{.*}} : vector<32xf32>
// CHECK: llvm.store {{.*}} : vector<64xf32>

// CHECK-LABEL: llvm.func @column_sums
// CHECK: llvm.intr.masked.load {{.*}} -> vector<16xf32>
// CHECK: llvm.intr.masked.store

// Six rows by four vectors stay in registers.
// CHECK-LABEL: llvm.func @product
// CHECK-COUNT-24: math.fma {{.*}} : vector<16xf32>
// CHECK-NEXT: scf.yield

// CHECK-LABEL: llvm.func @attend

// AVX2-LABEL: llvm.func @retract
// AVX2: arith.mulf {{.*}} : vector<16xf32>
// AVX2: math.rsqrt {{.*}} : vector<32xf32>
// AVX2-LABEL: llvm.func @product
// AVX2-COUNT-12: math.fma {{.*}} : vector<8xf32>
// AVX2-NEXT: scf.yield

row.kernel @unpacked accumulates [false] {
^bb0(%x: tensor<4x4xf32>):
  %xt = row.transpose %x [1, 0] : tensor<4x4xf32> to tensor<4x4xf32>
  // expected-error @+1 {{needs 'loop-pack-weights'}}
  %y = row.matmul %x, %xt : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  row.yield %y : tensor<4x4xf32>
}
