// RUN: loop-opt %S/Inputs/kernels.mlir --pass-pipeline='builtin.module(row-generate-cpu,builtin.module(loop-lower-to-llvm))' \
// RUN:   | FileCheck %s --implicit-check-not='{{(arith|math|scf|vector)\.[a-z]}}' --implicit-check-not=llvm.intr.exp \
// RUN:       --implicit-check-not=llvm.intr.log --implicit-check-not=llvm.call

// CHECK-LABEL: llvm.func @retract
// CHECK: llvm.cond_br
// CHECK: llvm.intr.sqrt

// The exponential is a polynomial.
// CHECK-LABEL: llvm.func @column_sums
// CHECK-COUNT-5: llvm.intr.fma
