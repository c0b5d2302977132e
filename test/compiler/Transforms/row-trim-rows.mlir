// RUN: loop-opt %s --row-trim-rows --cse --canonicalize | FileCheck %s

// The keys stay whole, and all that follows the queries is cut to the rows that are read.
// CHECK-LABEL: @last_layer
// CHECK: %[[X:.*]] = loop.load %{{.*}} : tensor<10x8xf32>
// CHECK-DAG: %[[QUERY:.*]] = row.window %{{.*}} axis 0 from 6 : tensor<10x2x4xf32> to tensor<4x2x4xf32>
// CHECK-DAG: %[[MASK:.*]] = row.window %{{.*}} axis 1 from 6 : tensor<10x10xf32> to tensor<10x4xf32>
// CHECK: row.attention %[[QUERY]], %{{.*}} mask %[[MASK]] {{.*}} -> (tensor<4x2x4xf32>, tensor<2x4xf32>)
// CHECK: %[[OUT:.*]] = row.matmul {{.*}} : (tensor<4x8xf32>, tensor<8x8xf32>)
// CHECK: %[[FEW:.*]] = row.window %[[X]] axis 0 from 6
// CHECK: %[[SUM:.*]] = row.map add %[[FEW]], %[[OUT]]
// CHECK-NEXT: loop.store %[[SUM]]
loop.routine @last_layer {
  %in = loop.buffer input "x" in slot : memref<10x8xf32>
  %seen = loop.buffer input "m" in slot : memref<10x10xf32>
  %weight = loop.buffer option "w" in shared : memref<8x8xf32>
  %out = loop.buffer readout "y" in slot : memref<4x8xf32>
  loop.phase readout {
    %x = loop.load %in : tensor<10x8xf32>
    %m = loop.load %seen : tensor<10x10xf32>
    %w = loop.load %weight : tensor<8x8xf32>
    %heads = row.reshape %x : tensor<10x8xf32> to tensor<10x2x4xf32>
    %mixed, %sums = row.attention %heads, %heads, %heads mask %m {scale = 1.0 : f32}
      : (tensor<10x2x4xf32>, tensor<10x2x4xf32>, tensor<10x2x4xf32>, tensor<10x10xf32>)
      -> (tensor<10x2x4xf32>, tensor<2x10xf32>)
    %flat = row.reshape %mixed : tensor<10x2x4xf32> to tensor<10x8xf32>
    %h = row.matmul %flat, %w : (tensor<10x8xf32>, tensor<8x8xf32>) -> tensor<10x8xf32>
    %y = row.map add %x, %h : (tensor<10x8xf32>, tensor<10x8xf32>) -> tensor<10x8xf32>
    %z = row.window %y axis 0 from 6 : tensor<10x8xf32> to tensor<4x8xf32>
    loop.store %z, %out : tensor<4x8xf32>
  }
}

// A sum across rows needs them all, and is the same for each row that is read.
// CHECK-LABEL: @across_rows
// CHECK: %[[E:.*]] = row.map exp %{{.*}} -> tensor<10x8xf32>
// CHECK: %[[TOTAL:.*]] = row.reduce %[[E]]
// CHECK: row.map div %{{.*}}, %[[TOTAL]] : (tensor<4x8xf32>, tensor<1x8xf32>)
loop.routine @across_rows {
  %in = loop.buffer input "x" in slot : memref<10x8xf32>
  %out = loop.buffer readout "y" in slot : memref<4x8xf32>
  loop.phase readout {
    %x = loop.load %in : tensor<10x8xf32>
    %e = row.map exp %x : (tensor<10x8xf32>) -> tensor<10x8xf32>
    %total = row.reduce %e by sum : tensor<10x8xf32> to tensor<1x8xf32>
    %y = row.map div %e, %total : (tensor<10x8xf32>, tensor<1x8xf32>) -> tensor<10x8xf32>
    %z = row.window %y axis 0 from 0 : tensor<10x8xf32> to tensor<4x8xf32>
    loop.store %z, %out : tensor<4x8xf32>
  }
}
