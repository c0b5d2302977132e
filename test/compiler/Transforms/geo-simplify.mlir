// RUN: loop-opt %s --geo-simplify | FileCheck %s

!rows = tensor<3x4xf32>

loop.routine @simplify {
  %in = loop.buffer input "x" in slot : memref<3x4xf32>
  loop.solver {
    // CHECK: %[[X:.*]] = loop.load
    %x = loop.load %in : !rows

    // The epsilons multiply, so a zero row keeps the gradient that two retractions give it.
    // CHECK: geo.retract %[[X]] {epsilon = 1.000000e-08
    // CHECK: %[[TWICE:.*]] = geo.retract %[[X]] {epsilon = 1.0{{0*[0-9]}}{{[eE]}}-16
    %once = geo.retract %x {epsilon = 1.0e-8} : !rows
    %twice = geo.retract %once {epsilon = 1.0e-8} : !rows

    // A third would take the squared epsilon out of f32.
    // CHECK: geo.retract %[[TWICE]] {epsilon = 1.000000e-08
    %thrice = geo.retract %twice {epsilon = 1.0e-8} : !rows

    // CHECK: geo.retract %[[X]] {epsilon = 2.500000e-01
    %four = row.constant dense<4.0> : tensor<f32>
    %longer = row.map mul %four, %x : (tensor<f32>, !rows) -> !rows
    %same = geo.retract %longer {epsilon = 1.0} : !rows

    // CHECK: %[[OPPOSITE:.*]] = row.map mul
    // CHECK: geo.retract %[[OPPOSITE]]
    %minus = row.constant dense<-4.0> : tensor<f32>
    %opposite = row.map mul %minus, %x : (tensor<f32>, !rows) -> !rows
    %flipped = geo.retract %opposite {epsilon = 1.0e-8} : !rows

    // Either end may be a zero row, so a slerp between retractions is not known to be unit.
    // CHECK: %[[ARC:.*]] = geo.slerp
    // CHECK: geo.retract %[[ARC]]
    %arc = geo.slerp %once, %flipped by %four : !rows, tensor<f32>
    %needed = geo.retract %arc {epsilon = 1.0e-8} : !rows
  }
}
