// RUN: loop-opt %s --row-expand-vjp | FileCheck %s --implicit-check-not=row.watch --implicit-check-not=row.vjp

!row = tensor<4xf32>

loop.routine @pull_back {
  %in = loop.buffer input "x" in slot : memref<4xf32>
  %seed = loop.buffer input "g" in slot : memref<4xf32>
  %out = loop.buffer readout "u" in slot : memref<4xf32>
  loop.solver {
    // CHECK: %[[X:.*]] = loop.load %x
    // CHECK: %[[G:.*]] = loop.load %g
    %x = loop.load %in : !row
    %g = loop.load %seed : !row

    // Only the watched factor of the product varies.
    // CHECK: %[[Y:.*]] = row.map exp
    // CHECK-NEXT: %[[OUTER:.*]] = row.map mul %[[G]], %[[Y]]
    // CHECK-NEXT: %[[INNER:.*]] = row.map mul %[[OUTER]], %[[X]]
    // CHECK-NEXT: loop.store %[[INNER]]
    %watched = row.watch 0 %x : !row
    %square = row.map mul %watched, %x : (!row, !row) -> !row
    %y = row.map exp %square : (!row) -> !row
    %u = row.vjp %g of %y at %watched : !row to !row
    loop.store %u, %out : !row

    // A rule on the way is followed.
    // CHECK: row.yield
    // CHECK: %[[RULED:.*]] = row.map tanh %[[G]]
    // CHECK-NEXT: loop.store %[[RULED]]
    %ruled = row.with_gradient 1 %watched : !row {
    ^bb0(%incoming: !row):
      %clipped = row.map tanh %incoming : (!row) -> !row
      row.yield %clipped : !row
    }
    %v = row.vjp %g of %ruled at %watched : !row to !row
    loop.store %v, %out : !row

    // CHECK: %[[ZERO:.*]] = row.constant dense<0.0
    // CHECK: row.broadcast %[[ZERO]]
    %none = row.vjp %g of %x at %watched : !row to !row
    loop.store %none, %out : !row
  }
}
