// RUN: loop-opt %s --geo-expand | FileCheck %s --implicit-check-not=geo.
// test/python checks the values and gradients of these expansions.

!rows = tensor<3x4xf32>

// The floor is on the squared norm, whose gradient is finite at zero.
// CHECK-LABEL: @retract
// CHECK: %[[X:.*]] = row.constant
// CHECK: %[[SQUARED:.*]] = row.dot %[[X]], %[[X]]
// CHECK: %[[FLOOR:.*]] = row.constant dense<2.500000e-01>
// CHECK: %[[SAFE:.*]] = row.map max %[[SQUARED]], %[[FLOOR]]
// CHECK: %[[SCALE:.*]] = row.map rsqrt %[[SAFE]]
// CHECK: row.map mul %[[SCALE]], %[[X]]
loop.routine @retract {
  %x = row.constant dense<1.0> : !rows
  %y = geo.retract %x {epsilon = 0.5} : !rows
}

// The arc cosine never sees a cosine from the other branch, and each weight has its own derivative.
// CHECK-LABEL: @slerp
// CHECK: %[[COSINE:.*]] = row.dot
// CHECK: %[[SAFE:.*]] = row.map select %{{.*}}, %[[COSINE]],
// CHECK: row.map acos %[[SAFE]]
// CHECK-COUNT-2: row.surrogate %{{.*}} like
loop.routine @slerp {
  %a = row.constant dense<1.0> : !rows
  %b = row.constant dense<2.0> : !rows
  %s = row.constant dense<0.5> : tensor<f32>
  %y = geo.slerp %a, %b by %s : !rows, tensor<f32>
}

// CHECK-LABEL: @angle
// CHECK-NOT: acos
// CHECK: row.map atan2
loop.routine @angle {
  %a = row.constant dense<1.0> : !rows
  %y = geo.angle %a, %a : !rows
}

// CHECK-LABEL: @others
loop.routine @others {
  %a = row.constant dense<1.0> : !rows
  %0 = geo.exp %a, %a : !rows
  %1 = geo.log %a, %a : !rows
  %2 = geo.transport %a, %a, %a : !rows
  %3 = geo.project %a, %a : !rows
  %4 = geo.versine %a, %a : !rows
}
