// RUN: loop-opt %s --canonicalize | FileCheck %s

!rows = tensor<3x4xf32>

// Multiplying by zero stays, because it passes a NaN on.
// CHECK-LABEL: @identities
// CHECK: %[[X:.*]] = loop.load
// CHECK-NEXT: %[[ZERO:.*]] = row.constant dense<0.0
// CHECK-NEXT: %[[Y:.*]] = row.map mul %[[X]], %[[ZERO]]
// CHECK-NEXT: loop.store %[[Y]]
loop.routine @identities {
  %in = loop.buffer input "x" in slot : memref<3x4xf32>
  %out = loop.buffer readout "y" in slot : memref<3x4xf32>
  loop.phase readout {
    %x = loop.load %in : !rows
    %zero = row.constant dense<0.0> : tensor<f32>
    %one = row.constant dense<1.0> : tensor<f32>
    %ones = row.broadcast %one : tensor<f32> to !rows
    %a = row.map mul %ones, %x : (!rows, !rows) -> !rows
    %b = row.map add %a, %zero : (!rows, tensor<f32>) -> !rows
    %c = row.map select %zero, %ones, %b : (tensor<f32>, !rows, !rows) -> !rows
    %d = row.transpose %c [1, 0] : !rows to tensor<4x3xf32>
    %e = row.transpose %d [1, 0] : tensor<4x3xf32> to !rows
    %f = row.reshape %e : !rows to tensor<12xf32>
    %g = row.reshape %f : tensor<12xf32> to !rows
    %h = row.window %g axis 0 from 0 : !rows to !rows
    %y = row.map mul %h, %zero : (!rows, tensor<f32>) -> !rows
    loop.store %y, %out : !rows
  }
}

// CHECK-LABEL: @sum_of_products
// CHECK: %[[ALONG:.*]] = row.dot
// CHECK-NEXT: row.reduce %[[ALONG]] by sum : tensor<3x1xf32> to tensor<f32>
loop.routine @sum_of_products {
  %in = loop.buffer input "x" in slot : memref<3x4xf32>
  %out = loop.buffer loss "loss" in slot : memref<f32>
  loop.phase readout {
    %x = loop.load %in : !rows
    %squares = row.map mul %x, %x : (!rows, !rows) -> !rows
    %sum = row.reduce %squares by sum : !rows to tensor<f32>
    loop.store %sum, %out : tensor<f32>
  }
}

// CHECK-LABEL: @cut_product
// CHECK: %[[LEFT:.*]] = row.window %{{.*}} axis 1 from 0 : tensor<4x8xf32> to tensor<4x4xf32>
// CHECK: %[[A:.*]] = row.matmul %{{.*}}, %[[LEFT]]
// CHECK: %[[RIGHT:.*]] = row.window %{{.*}} axis 1 from 4 : tensor<4x8xf32> to tensor<4x4xf32>
// CHECK: %[[B:.*]] = row.matmul %{{.*}}, %[[RIGHT]]
// CHECK: row.map sub %[[A]], %[[B]]
loop.routine @cut_product {
  %in = loop.buffer input "x" in slot : memref<3x4xf32>
  %weight = loop.buffer parameter "w" in parameter : memref<4x8xf32>
  %out = loop.buffer readout "y" in slot : memref<3x4xf32>
  loop.phase readout {
    %x = loop.load %in : !rows
    %w = loop.load %weight : tensor<4x8xf32>
    %both = row.matmul %x, %w : (!rows, tensor<4x8xf32>) -> tensor<3x8xf32>
    %a = row.window %both axis 1 from 0 : tensor<3x8xf32> to !rows
    %b = row.window %both axis 1 from 4 : tensor<3x8xf32> to !rows
    %y = row.map sub %a, %b : (!rows, !rows) -> !rows
    loop.store %y, %out : !rows
  }
}

// CHECK-LABEL: @unread
// CHECK-NEXT: loop.phase step {
// CHECK-NEXT: }
loop.routine @unread {
  %in = loop.buffer input "x" in slot : memref<3x4xf32>
  %tape = loop.buffer temporary "" in tape : memref<3x4xf32>
  loop.phase step {
    %x = loop.load %in : !rows
    loop.store %x, %tape : !rows
  }
}
