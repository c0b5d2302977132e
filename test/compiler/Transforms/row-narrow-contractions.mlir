// RUN: loop-opt %s --row-narrow-contractions --cse --canonicalize | FileCheck %s

!rows = tensor<4x4xf32>

// The tape's f32 buffer is gone.
// CHECK-NOT: in tape : memref<4x4xf32>
// CHECK-DAG: %[[TAPE:.*]] = loop.buffer temporary "" in tape : memref<4x4xbf16>
// CHECK-DAG: %[[WEIGHT:.*]] = loop.buffer temporary "" in shared : memref<4x4xbf16>

// CHECK: loop.phase step {
// CHECK: %[[NOW:.*]] = loop.load %z
// CHECK: row.narrow %[[NOW]]
// CHECK: loop.load %[[WEIGHT]]
// CHECK: %[[PRODUCT:.*]] = row.matmul {{.*}} -> tensor<4x4xbf16>
// CHECK: %[[WIDE:.*]] = row.widen %[[PRODUCT]]
// The residual, and so the state, is not rounded.
// CHECK: row.map add %[[NOW]], %[[WIDE]]
// CHECK: loop.store %[[PRODUCT]], %[[TAPE]]

// CHECK: loop.phase step_backward
// CHECK: loop.load %[[TAPE]]
// CHECK-NOT: row.narrow
// CHECK: %[[GRADIENT:.*]] = row.matmul {{.*}} -> tensor<4x4xf32>
// CHECK: loop.store add %[[GRADIENT]]

// CHECK: loop.phase prepare
// CHECK: %[[ROUNDED:.*]] = row.narrow
// CHECK: loop.store %[[ROUNDED]], %[[WEIGHT]]
loop.routine @train {
  %weight = loop.buffer parameter "w" in parameter : memref<4x4xf32>
  %dw = loop.buffer parameter_gradient "w" in shared_gradient : memref<4x4xf32>
  %z = loop.buffer state "z" in state : memref<4x4xf32>
  %tape = loop.buffer temporary "" in tape : memref<4x4xf32>
  %next = loop.next %z : memref<4x4xf32>
  loop.phase step {
    %now = loop.load %z : !rows
    %w = loop.load %weight : !rows
    %product = row.matmul %now, %w : (!rows, !rows) -> !rows
    %then = row.map add %now, %product : (!rows, !rows) -> !rows
    loop.store %then, %next : !rows
    loop.store %product, %tape : !rows
  }
  loop.phase step_backward {
    %saved = loop.load %tape : !rows
    %turned = row.transpose %saved [1, 0] : !rows to !rows
    %gradient = row.matmul %turned, %saved : (!rows, !rows) -> !rows
    loop.store add %gradient, %dw : !rows
  }
}
