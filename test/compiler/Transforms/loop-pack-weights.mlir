// RUN: loop-opt %s --loop-pack-weights='lanes=8 vectors=2' --canonicalize | FileCheck %s

// The buffer that held the unpacked matrix is gone.
// CHECK-LABEL: @pack
// CHECK-NOT: memref<32x4xf32>
// CHECK: %[[PACKED:.*]] = loop.buffer temporary "" in shared : memref<2x4x16xf32>

// CHECK: loop.phase prepare
// CHECK: row.map neg
// CHECK: %[[PANELS:.*]] = row.transpose %{{.*}} [1, 0, 2] : tensor<4x2x16xf32> to tensor<2x4x16xf32>
// CHECK: loop.store %[[PANELS]], %[[PACKED]]

// CHECK: loop.phase readout
// CHECK: %[[W:.*]] = loop.load %[[PACKED]]
// CHECK: row.matmul %{{.*}}, %[[W]] : (tensor<3x4xf32>, tensor<2x4x16xf32>) -> tensor<3x32xf32>
// An example's own matrix cannot be packed ahead, but it is made contiguous.
// CHECK: %[[COPY:.*]] = row.copy %{{.*}} : tensor<32x3xf32>
// CHECK: row.matmul %{{.*}}, %[[COPY]]
loop.routine @pack {
  %in = loop.buffer input "x" in slot : memref<3x4xf32>
  %source = loop.buffer option "w" in shared : memref<2xf32>
  %hoisted = loop.buffer temporary "" in shared : memref<32x4xf32>
  %out = loop.buffer readout "y" in slot : memref<3x3xf32>
  loop.phase prepare {
    %short = loop.load %source : tensor<2xf32>
    %repeated = row.broadcast %short : tensor<2xf32> to tensor<64x2xf32>
    %w = row.reshape %repeated : tensor<64x2xf32> to tensor<32x4xf32>
    %negated = row.map neg %w : (tensor<32x4xf32>) -> tensor<32x4xf32>
    loop.store %negated, %hoisted : tensor<32x4xf32>
  }
  loop.phase readout {
    %x = loop.load %in : tensor<3x4xf32>
    %w = loop.load %hoisted : tensor<32x4xf32>
    %wt = row.transpose %w [1, 0] : tensor<32x4xf32> to tensor<4x32xf32>
    %h = row.matmul %x, %wt : (tensor<3x4xf32>, tensor<4x32xf32>) -> tensor<3x32xf32>
    %ht = row.transpose %h [1, 0] : tensor<3x32xf32> to tensor<32x3xf32>
    %y = row.matmul %h, %ht : (tensor<3x32xf32>, tensor<32x3xf32>) -> tensor<3x3xf32>
    loop.store %y, %out : tensor<3x3xf32>
  }
}
