// RUN: loop-opt %s --row-fuse --loop-bufferize | FileCheck %s

!rows = tensor<4x4xf32>

// Two of the three products are one kernel. The third differs, because it adds to its buffer.
// CHECK: row.kernel @matmul_0 accumulates [false]
// CHECK: row.kernel @matmul_1 accumulates [true]
// CHECK: row.kernel @row_2 accumulates [false]
// CHECK-NOT: row.kernel

// CHECK: %scratch = loop.buffer temporary "" in scratch
// CHECK: loop.phase readout {
// CHECK-NEXT: loop.launch @matmul_0(%x, %scratch)
// CHECK-NEXT: loop.launch @matmul_0(%scratch, %y)
// CHECK-NEXT: loop.launch @matmul_1(%y, %total)
// CHECK-NEXT: loop.fill %most with 0xFF800000
// CHECK-NEXT: loop.launch @row_2(%y, %most)
loop.routine @powers {
  %in = loop.buffer input "x" in slot : memref<4x4xf32>
  %out = loop.buffer readout "y" in slot : memref<4x4xf32>
  %total = loop.buffer parameter_gradient "total" in shared_gradient : memref<4x4xf32>
  %most = loop.buffer readout "most" in slot : memref<4xf32>
  loop.phase readout {
    %x = loop.load %in : !rows
    %second = row.matmul %x, %x : (!rows, !rows) -> !rows
    %fourth = row.matmul %second, %second : (!rows, !rows) -> !rows
    %eighth = row.matmul %fourth, %fourth : (!rows, !rows) -> !rows
    %largest = row.reduce %fourth by max : !rows to tensor<4xf32>
    loop.store %fourth, %out : !rows
    loop.store add %eighth, %total : !rows
    loop.store %largest, %most : tensor<4xf32>
  }
}
