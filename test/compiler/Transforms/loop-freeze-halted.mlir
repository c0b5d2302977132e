// RUN: loop-opt %s --loop-freeze-halted --cse | FileCheck %s

// CHECK-LABEL: @solve
// CHECK-DAG: %[[STATUS:.*]] = loop.buffer state "$status" in state
// CHECK-DAG: %[[COUNT:.*]] = loop.buffer state "$iterations" in state
// CHECK-DAG: %[[NEXT_Z:.*]] = loop.next %z
// CHECK-DAG: %[[NEXT_STATUS:.*]] = loop.next %[[STATUS]]

// CHECK: loop.phase step
// CHECK: %[[NOW:.*]] = loop.load %z
// CHECK: %[[THEN:.*]] = row.map neg
// CHECK: %[[STOPPED:.*]] = loop.load %[[STATUS]]
// The first halt wins over the second, and both over the cap.
// CHECK: loop.load %cap
// CHECK: %[[CAPPED:.*]] = row.map select
// CHECK: %[[SECOND:.*]] = row.map select %[[NOW]], %{{.*}}, %[[CAPPED]]
// CHECK: row.map select %[[THEN]], %{{.*}}, %[[SECOND]]
// CHECK: loop.store %{{.*}}, %[[NEXT_STATUS]]
// CHECK: %[[KEPT:.*]] = row.map select %[[STOPPED]], %[[NOW]], %[[THEN]]
// CHECK: loop.store %[[KEPT]], %[[NEXT_Z]]

// CHECK: loop.phase admit
// CHECK: loop.load %fresh
// CHECK: loop.store %{{.*}}, %[[NEXT_STATUS]]
loop.routine @solve {
  %z = loop.buffer state "z" in state : memref<f32>
  %first = loop.buffer halt "converged" in slot : memref<f32>
  %second = loop.buffer halt "stalled" in slot : memref<f32>
  %next = loop.next %z : memref<f32>
  loop.phase step {
    %now = loop.load %z : tensor<f32>
    %then = row.map neg %now : (tensor<f32>) -> tensor<f32>
    loop.store %then, %first : tensor<f32>
    loop.store %now, %second : tensor<f32>
    loop.store %then, %next : tensor<f32>
  }
}

// CHECK-LABEL: @train
// CHECK-NOT: $status
loop.routine @train {
  loop.phase step {
  ^bb0:
  }
  loop.phase step_backward {
  ^bb0:
  }
}
