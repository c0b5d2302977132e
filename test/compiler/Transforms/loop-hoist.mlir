// RUN: loop-opt %s --loop-hoist --cse --canonicalize | FileCheck %s

!rows = tensor<3x4xf32>
!square = tensor<4x4xf32>

// CHECK-LABEL: @solve
// CHECK: %[[NEXT:.*]] = loop.next %z

// CHECK: loop.phase prepare
// CHECK: %[[WT:.*]] = row.transpose
// CHECK: loop.store %[[WT]], %shared

// CHECK: loop.phase admit
// CHECK: %[[FRESH:.*]] = loop.load %fresh
// CHECK: %[[CARRIED:.*]] = row.surrogate
// CHECK: %[[START:.*]] = row.map select %[[FRESH]], %{{.*}}, %[[CARRIED]]
// CHECK: loop.store %[[START]], %[[NEXT]]
// CHECK: %[[ANCHOR:.*]] = row.map tanh
// CHECK: loop.store %[[ANCHOR]], %slot

// Scaling the anchor is done again, rather than stored.
// CHECK: loop.phase step
// CHECK-NOT: tanh
// CHECK: loop.load %slot
// CHECK: row.map mul
// CHECK: loop.load %shared
// CHECK: %[[THEN:.*]] = row.matmul
// CHECK: loop.store %{{.*}}, %converged
// CHECK: loop.store %[[THEN]], %[[NEXT]]

// CHECK: loop.phase readout
// CHECK: %[[LAST:.*]] = loop.load %z
// CHECK: row.map neg %[[LAST]]
loop.routine @solve {
  %in = loop.buffer input "x" in slot : memref<3x4xf32>
  %weight = loop.buffer parameter "w" in parameter : memref<4x4xf32>
  %z = loop.buffer state "z" in state : memref<3x4xf32>
  %halt = loop.buffer halt "converged" in slot : memref<f32>
  %out = loop.buffer readout "y" in slot : memref<3x4xf32>
  loop.solver {
    %x = loop.load %in : !rows
    %w = loop.load %weight : !square
    %last = loop.iterate %z : memref<3x4xf32> from %x : !rows -> !rows {
    ^bb0(%now: !rows):
      %half = row.constant dense<0.5> : tensor<f32>
      %anchor = row.map tanh %x : (!rows) -> !rows
      %scaled = row.map mul %half, %anchor : (tensor<f32>, !rows) -> !rows
      %u = row.map add %now, %scaled : (!rows, !rows) -> !rows
      %wt = row.transpose %w [1, 0] : !square to !square
      %then = row.matmul %u, %wt : (!rows, !square) -> !rows
      %most = row.reduce %then by max : !rows to tensor<f32>
      loop.store %most, %halt : tensor<f32>
      loop.yield %then : !rows
    }
    %y = row.map neg %last : (!rows) -> !rows
    loop.store %y, %out : !rows
  }
}

// CHECK-LABEL: @settings
// CHECK: loop.phase prepare
// CHECK: loop.store %{{.*}}, %cap
// CHECK-NOT: loop.phase
loop.routine @settings {
  %cap = loop.buffer setting "cap" in shared : memref<f32>
  loop.solver {
    %ten = row.constant dense<10.0> : tensor<f32>
    loop.store %ten, %cap : tensor<f32>
  }
}
