// RUN: loop-opt %s --geo-collapse-spans --cse --canonicalize | FileCheck %s

!rows = tensor<4x4xf32>
!each = tensor<4x1xf32>

// The retracted row is never formed: both inner products are of the inputs, and so is the sum.
// CHECK-LABEL: @chain
// CHECK: %[[Y:.*]] = loop.load %y
// CHECK: %[[Z:.*]] = loop.load %z
// CHECK: row.dot %[[Y]], %[[Y]]
// CHECK: %[[R:.*]] = row.map rsqrt
// CHECK-NOT: -> tensor<4x4xf32>
// CHECK: %[[DOT:.*]] = row.dot %[[Z]], %[[Y]]
// CHECK: %[[C:.*]] = row.map mul %[[R]], %[[DOT]]
// CHECK: %[[WEIGHT:.*]] = row.map mul %[[C]], %[[R]]
// CHECK: %[[TERM:.*]] = row.map mul %[[WEIGHT]], %[[Y]]
// CHECK: row.map add %[[Z]], %[[TERM]]
loop.routine @chain {
  %y_in = loop.buffer input "y" in slot : memref<4x4xf32>
  %z_in = loop.buffer input "z" in slot : memref<4x4xf32>
  %out = loop.buffer readout "out" in slot : memref<4x4xf32>
  loop.phase readout {
    %y = loop.load %y_in : !rows
    %z = loop.load %z_in : !rows
    %n = row.dot %y, %y : (!rows, !rows) -> !each
    %r = row.map rsqrt %n : (!each) -> !each
    %p = row.map mul %r, %y : (!each, !rows) -> !rows
    %c = row.dot %z, %p : (!rows, !rows) -> !each
    %along = row.map mul %c, %p : (!each, !rows) -> !rows
    %next = row.map add %z, %along : (!rows, !rows) -> !rows
    loop.store %next, %out : !rows
  }
}

// From inner products of the inputs, this norm would cancel to nothing at small angles.
// CHECK-LABEL: @distance
// CHECK: %[[APART:.*]] = row.map sub
// CHECK-NEXT: row.dot %[[APART]], %[[APART]]
loop.routine @distance {
  %y_in = loop.buffer input "y" in slot : memref<4x4xf32>
  %z_in = loop.buffer input "z" in slot : memref<4x4xf32>
  %out = loop.buffer readout "out" in slot : memref<4x1xf32>
  loop.phase readout {
    %y = loop.load %y_in : !rows
    %z = loop.load %z_in : !rows
    %apart = row.map sub %y, %z : (!rows, !rows) -> !rows
    %n = row.dot %apart, %apart : (!rows, !rows) -> !each
    loop.store %n, %out : !each
  }
}

// The sum is formed before the matmul, so that the kernel after it reads one row and not two.
// CHECK-LABEL: @across_a_matmul
// CHECK: %[[SUM:.*]] = row.map add
// CHECK: %[[PRODUCT:.*]] = row.matmul
// CHECK: row.dot %[[SUM]], %[[PRODUCT]]
loop.routine @across_a_matmul {
  %y_in = loop.buffer input "y" in slot : memref<4x4xf32>
  %z_in = loop.buffer input "z" in slot : memref<4x4xf32>
  %out = loop.buffer readout "out" in slot : memref<4x1xf32>
  loop.phase readout {
    %y = loop.load %y_in : !rows
    %z = loop.load %z_in : !rows
    %c = row.dot %y, %z : (!rows, !rows) -> !each
    %scaled = row.map mul %c, %z : (!each, !rows) -> !rows
    %sum = row.map add %y, %scaled : (!rows, !rows) -> !rows
    %product = row.matmul %y, %z : (!rows, !rows) -> !rows
    %n = row.dot %sum, %product : (!rows, !rows) -> !each
    loop.store %n, %out : !each
  }
}

// A large weight must meet the exact difference, and not each of its terms.
// CHECK-LABEL: @scaled_difference
// CHECK: %[[APART:.*]] = row.map sub
// CHECK: row.map mul %{{.*}}, %[[APART]]
loop.routine @scaled_difference {
  %y_in = loop.buffer input "y" in slot : memref<4x4xf32>
  %z_in = loop.buffer input "z" in slot : memref<4x4xf32>
  %out = loop.buffer readout "out" in slot : memref<4x4xf32>
  loop.phase readout {
    %y = loop.load %y_in : !rows
    %z = loop.load %z_in : !rows
    %apart = row.map sub %y, %z : (!rows, !rows) -> !rows
    %large = row.constant dense<1.0e8> : tensor<f32>
    %scaled = row.map mul %large, %apart : (tensor<f32>, !rows) -> !rows
    loop.store %scaled, %out : !rows
  }
}
