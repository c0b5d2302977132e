// RUN: loop-opt %s --row-generate-cuda | FileCheck %s

// A row that waits between sweeps, and is too wide for one warp's registers, takes a block.
// CHECK: row.kernel @softmax {{.*}} {blocks = 5 : i64, threads = 64 : i64}
// CHECK-LABEL: llvm.func @softmax
// CHECK-COUNT-5: nvvm.shfl.sync bfly
// CHECK: llvm.store {{.*}} !llvm.ptr<3>
// CHECK: nvvm.barrier0
// CHECK-COUNT-2: llvm.load {{.*}} !llvm.ptr<3>
!rows = tensor<5x2048xf32>
!each = tensor<5x1xf32>
row.kernel @softmax accumulates [false] {
^bb0(%x: !rows):
  %e = row.map exp %x : (!rows) -> !rows
  %n = row.reduce %e by sum : !rows to !each
  %y = row.map div %e, %n : (!rows, !each) -> !rows
  row.yield %y : !rows
}

// A shift by one reads the two wide pieces that each chunk lies across.
// CHECK-LABEL: llvm.func @shifted
// CHECK-COUNT-2: llvm.load {{.*}} {alignment = 16 : i64} : !llvm.ptr<1> -> vector<4xf32>
// CHECK-NOT: llvm.load
row.kernel @shifted accumulates [false] {
^bb0(%x: tensor<8x64xf32>):
  %s = row.window %x axis 1 from 1 : tensor<8x64xf32> to tensor<8x64xf32>
  %y = row.copy %s : tensor<8x64xf32>
  row.yield %y : tensor<8x64xf32>
}
