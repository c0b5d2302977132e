// RUN: loop-opt %s --loop-pack-weights='lanes=16 vectors=4 per-word=2' --canonicalize | FileCheck %s --check-prefixes=CHECK,HALVES
// RUN: loop-opt %s --loop-pack-weights='lanes=16 vectors=4 per-word=4' --canonicalize | FileCheck %s --check-prefixes=CHECK,BYTES

// CHECK: loop.phase prepare
// CHECK: row.pack

// CHECK: loop.phase step
// HALVES: %[[X:.*]] = row.pack %{{.*}} : (tensor<3x16xf32>, tensor<3x16xf32>) -> tensor<3x16xi32>
// HALVES: row.packed_matmul %[[X]], %{{.*}} : (tensor<3x16xi32>, tensor<1x16x64xi32>) -> tensor<3x64xf32>
// BYTES: row.reduce %{{.*}} by max
// BYTES: %[[X:.*]] = row.pack %{{.*}} -> tensor<3x8xi32>
// BYTES: row.packed_matmul %[[X]], {{.*}} : (tensor<3x8xi32>, tensor<1x8x64xi32>, tensor<3x1xf32>, tensor<64x1xf32>, tensor<64x1xf32>)
// Five columns do not fill a vector.
// CHECK: row.matmul {{.*}} -> tensor<3x5xf32>

// CHECK: loop.phase readout
// CHECK: row.matmul {{.*}} -> tensor<3x64xf32>
loop.routine @solve {
  %in = loop.buffer input "x" in slot : memref<3x32xf32>
  %wide = loop.buffer option "w" in shared : memref<32x64xf32>
  %thin = loop.buffer option "v" in shared : memref<64x5xf32>
  %record = loop.buffer record "h" in slot : memref<3x5xf32>
  %out = loop.buffer readout "y" in slot : memref<3x64xf32>
  loop.phase prepare {
  }
  loop.phase step {
    %x = loop.load %in : tensor<3x32xf32>
    %w = loop.load %wide : tensor<32x64xf32>
    %v = loop.load %thin : tensor<64x5xf32>
    %h = row.matmul %x, %w : (tensor<3x32xf32>, tensor<32x64xf32>) -> tensor<3x64xf32>
    %y = row.matmul %h, %v : (tensor<3x64xf32>, tensor<64x5xf32>) -> tensor<3x5xf32>
    loop.store %y, %record : tensor<3x5xf32>
  }
  loop.phase readout {
    %x = loop.load %in : tensor<3x32xf32>
    %w = loop.load %wide : tensor<32x64xf32>
    %y = row.matmul %x, %w : (tensor<3x32xf32>, tensor<32x64xf32>) -> tensor<3x64xf32>
    loop.store %y, %out : tensor<3x64xf32>
  }
}
