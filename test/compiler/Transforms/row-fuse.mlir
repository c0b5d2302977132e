// RUN: loop-opt %s --row-fuse | FileCheck %s
// RUN: loop-opt %s --row-fuse=join=false | FileCheck %s --check-prefix=APART

!rows = tensor<4x4xf32>
!each = tensor<4x1xf32>

// A norm does not stop fusion, and a matmul does, even for the residual that goes around it.
// CHECK-LABEL: @layer
// CHECK: %[[U:.*]] = row.fused
// CHECK: row.dot
// CHECK-NEXT: row.map rsqrt
// CHECK-NEXT: row.map mul
// CHECK-NEXT: row.yield
// CHECK: %[[PRODUCT:.*]] = row.fused %[[U]]
// CHECK: row.transpose
// CHECK-NEXT: row.matmul
// CHECK: row.fused %[[U]], %[[PRODUCT]] {blocked = [{{.*}}"matmul and attention are kernels of their own"
// CHECK: row.map add

// APART-LABEL: @layer
// APART-COUNT-5: row.fused
// APART-NOT: row.fused
// APART-LABEL: @residual
loop.routine @layer {
  %in = loop.buffer input "x" in slot : memref<4x4xf32>
  %out = loop.buffer readout "y" in slot : memref<4x4xf32>
  loop.phase readout {
    %x = loop.load %in : !rows
    %n = row.dot %x, %x : (!rows, !rows) -> !each
    %r = row.map rsqrt %n : (!each) -> !each
    %u = row.map mul %r, %x : (!each, !rows) -> !rows
    %ut = row.transpose %u [1, 0] : !rows to !rows
    %product = row.matmul %ut, %u : (!rows, !rows) -> !rows
    %y = row.map add %u, %product : (!rows, !rows) -> !rows
    loop.store %y, %out : !rows
  }
}

// The maximum over rows joins the kernel that feeds it, and splits off the one that reads it.
// CHECK-LABEL: @residual
// CHECK: row.fused
// CHECK: row.dot
// CHECK-NEXT: row.reduce
// CHECK: row.fused {{.*}} {blocked = ["it needs a reduction over all rows"]}
loop.routine @residual {
  %in = loop.buffer input "x" in slot : memref<4x4xf32>
  %out = loop.buffer readout "y" in slot : memref<4x4xf32>
  loop.phase readout {
    %x = loop.load %in : !rows
    %n = row.dot %x, %x : (!rows, !rows) -> !each
    %most = row.reduce %n by max : !each to tensor<f32>
    %y = row.map div %x, %most : (!rows, tensor<f32>) -> !rows
    loop.store %y, %out : !rows
  }
}

// Strides cannot flatten a transposed matrix, and a matmul cannot read padding.
// CHECK-LABEL: @copies
// CHECK: row.transpose
// CHECK-NEXT: row.copy
// CHECK: row.window
// CHECK-NEXT: row.copy
// CHECK: row.matmul
// CHECK: %[[FLAT:.*]] = row.reshape
// CHECK: loop.store %[[FLAT]], %flat
loop.routine @copies {
  %in = loop.buffer input "x" in slot : memref<4x4xf32>
  %flat = loop.buffer readout "flat" in slot : memref<16xf32>
  %out = loop.buffer readout "y" in slot : memref<4x4xf32>
  loop.phase readout {
    %x = loop.load %in : !rows
    %xt = row.transpose %x [1, 0] : !rows to !rows
    %line = row.reshape %xt : !rows to tensor<16xf32>
    loop.store %line, %flat : tensor<16xf32>
    %shifted = row.window %x axis 0 from -1 : !rows to !rows
    %y = row.matmul %shifted, %x : (!rows, !rows) -> !rows
    loop.store %y, %out : !rows
  }
}
