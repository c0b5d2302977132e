// RUN: loop-opt %S/Inputs/kernels.mlir --row-generate-cuda | FileCheck %s

// Sixteen threads take a row of 64, so a block takes eight rows.
// CHECK: row.kernel @retract {{.*}} {blocks = 5 : i64, threads = 128 : i64}
// CHECK: row.kernel @product accumulates [false] {
// CHECK: row.kernel @attend accumulates [false, false] {

// CHECK-LABEL: llvm.func @retract
// CHECK-SAME: nvvm.kernel
// CHECK: llvm.load {{.*}} {alignment = 16 : i64} : !llvm.ptr<1> -> vector<4xf32>
// CHECK-COUNT-4: nvvm.shfl.sync bfly
// CHECK-NOT: nvvm.shfl
// CHECK: llvm.store {{.*}} {alignment = 16 : i64} : vector<4xf32>

// Rows of 11 are not aligned. A block totals its rows before it adds to memory.
// CHECK-LABEL: llvm.func @column_sums
// CHECK: nvvm.barrier0
// CHECK: llvm.load {{.*}} {alignment = 4 : i64} : !llvm.ptr<1> -> vector<1xf32>
// CHECK-NOT: llvm.atomicrmw
// CHECK: nvvm.barrier0
// CHECK: llvm.atomicrmw fadd

// An example's own gradient has one writer for each element.
// CHECK-LABEL: llvm.func @own_gradient
// CHECK-NOT: atomicrmw
// CHECK: llvm.store {{.*}} {alignment = 16 : i64} : vector<4xf32>
// CHECK-NOT: llvm.func
