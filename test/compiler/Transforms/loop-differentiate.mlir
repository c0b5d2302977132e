// RUN: loop-opt %s --loop-differentiate --cse --canonicalize | FileCheck %s --implicit-check-not=surrogate
// RUN: loop-opt %s --loop-differentiate=tape-operands --cse --canonicalize | FileCheck %s --check-prefix=TAPED

!rows = tensor<3x4xf32>
!square = tensor<4x4xf32>

// Neither the frozen parameter nor the state that only counts has a gradient.
// CHECK-LABEL: @train
// CHECK: %[[DW:.*]] = loop.buffer parameter_gradient "w" in shared_gradient
// CHECK-NEXT: %[[DZ:.*]] = loop.buffer temporary "z" in state_gradient
// CHECK-NEXT: %[[SEED:.*]] = loop.buffer loss_gradient "loss" in slot_gradient
// CHECK-NEXT: %tape = loop.buffer temporary "" in tape : memref<3x4xf32>
// CHECK-NEXT: %[[DNEXT:.*]] = loop.next %[[DZ]]

// The product is saved, and the tanh is done again.
// CHECK: loop.phase step {
// CHECK: %[[PRODUCT:.*]] = row.matmul
// CHECK: loop.store %[[PRODUCT]], %tape

// CHECK: loop.phase step_backward
// CHECK: %[[SAVED:.*]] = loop.load %tape
// CHECK: row.map tanh %[[SAVED]]
// CHECK: loop.load %[[DNEXT]]
// CHECK: %[[BY_Z:.*]] = row.matmul {{.*}} -> tensor<3x4xf32>
// CHECK: %[[BY_W:.*]] = row.matmul {{.*}} -> tensor<4x4xf32>
// CHECK: loop.store add %[[BY_W]], %[[DW]]
// CHECK: loop.store %[[BY_Z]], %[[DZ]]

// CHECK: loop.phase readout_backward
// CHECK: %[[G:.*]] = loop.load %[[SEED]]
// CHECK: %[[ALL:.*]] = row.broadcast %[[G]]
// CHECK: loop.store %[[ALL]], %[[DZ]]
loop.routine @train differentiable {
  %weight = loop.buffer parameter "w" in parameter : memref<4x4xf32>
  %frozen = loop.buffer parameter "frozen" in parameter : memref<f32>
  %z = loop.buffer state "z" in state : memref<3x4xf32>
  %count = loop.buffer state "count" in state : memref<f32>
  %loss = loop.buffer loss "loss" in slot : memref<f32>
  %next_z = loop.next %z : memref<3x4xf32>
  %next_count = loop.next %count : memref<f32>
  loop.phase step {
    %now = loop.load %z : !rows
    %w = loop.load %weight : !square
    %product = row.matmul %now, %w : (!rows, !square) -> !rows
    %squashed = row.map tanh %product : (!rows) -> !rows
    %n = loop.load %count : tensor<f32>
    %then = row.map add %squashed, %n : (!rows, tensor<f32>) -> !rows
    loop.store %then, %next_z : !rows
    %f = loop.load %frozen : tensor<f32>
    %stopped = row.surrogate %f : tensor<f32>
    %more = row.map add %n, %stopped : (tensor<f32>, tensor<f32>) -> tensor<f32>
    loop.store %more, %next_count : tensor<f32>
  }
  loop.phase readout {
    %last = loop.load %z : !rows
    %sum = row.reduce %last by sum : !rows to tensor<f32>
    loop.store %sum, %loss : tensor<f32>
  }
}

// The gradient follows the twin. What a maximum reads is saved, so that it finds the same element.
// CHECK-LABEL: @twin
// CHECK: loop.phase readout {
// CHECK: %[[Y:.*]] = row.map floor
// CHECK: loop.store %[[Y]], %[[KEPT:.*]] : tensor<4xf32>
// CHECK: loop.phase readout_backward
// CHECK: %[[X:.*]] = loop.load %x
// CHECK: loop.load %[[KEPT]]
// CHECK: row.map cos %[[X]]
// CHECK: loop.store add
loop.routine @twin differentiable {
  %in = loop.buffer input "x" in slot : memref<4xf32>
  %loss = loop.buffer loss "loss" in slot : memref<f32>
  loop.phase readout {
    %x = loop.load %in : tensor<4xf32>
    %value = row.map floor %x : (tensor<4xf32>) -> tensor<4xf32>
    %twin = row.map sin %x : (tensor<4xf32>) -> tensor<4xf32>
    %y = row.surrogate %value like %twin : tensor<4xf32>
    %most = row.reduce %y by max : tensor<4xf32> to tensor<f32>
    loop.store %most, %loss : tensor<f32>
  }
}

// What a matmul reads is computed again, unless the option is given.
// CHECK-LABEL: @operand
// CHECK: loop.phase readout_backward
// CHECK: row.map exp
// TAPED-LABEL: @operand
// TAPED: %[[X:.*]] = row.map exp
// TAPED: loop.store %[[X]]
// TAPED: loop.phase readout_backward
// TAPED-NOT: row.map exp
loop.routine @operand differentiable {
  %weight = loop.buffer parameter "w" in parameter : memref<4x4xf32>
  %in = loop.buffer input "x" in slot : memref<3x4xf32>
  %loss = loop.buffer loss "loss" in slot : memref<f32>
  loop.phase readout {
    %x = loop.load %in : !rows
    %w = loop.load %weight : !square
    %y = row.map exp %x : (!rows) -> !rows
    %product = row.matmul %y, %w : (!rows, !square) -> !rows
    %sum = row.reduce %product by sum : !rows to tensor<f32>
    loop.store %sum, %loss : tensor<f32>
  }
}
