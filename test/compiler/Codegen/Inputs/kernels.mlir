!rows = tensor<40x64xf32>
!each = tensor<40x1xf32>

row.kernel @retract accumulates [false] {
^bb0(%x: !rows):
  %n = row.dot %x, %x : (!rows, !rows) -> !each
  %r = row.map rsqrt %n : (!each) -> !each
  %y = row.map mul %r, %x : (!each, !rows) -> !rows
  row.yield %y : !rows
}

row.kernel @column_sums accumulates [false] {
^bb0(%x: tensor<40x11xf32>):
  %e = row.map exp %x : (tensor<40x11xf32>) -> tensor<40x11xf32>
  %y = row.reduce %e by sum : tensor<40x11xf32> to tensor<11xf32>
  row.yield %y : tensor<11xf32>
}

row.kernel @product accumulates [false] {
^bb0(%x: tensor<12x5xf32>, %w: tensor<5x64xf32>):
  %y = row.matmul %x, %w : (tensor<12x5xf32>, tensor<5x64xf32>) -> tensor<12x64xf32>
  row.yield %y : tensor<12x64xf32>
}

row.kernel @attend accumulates [false, false] {
^bb0(%x: tensor<20x3x8xf32>):
  %y, %log_sum = row.attention %x, %x, %x {scale = 2.0 : f32}
      : (tensor<20x3x8xf32>, tensor<20x3x8xf32>, tensor<20x3x8xf32>) -> (tensor<20x3x8xf32>, tensor<3x20xf32>)
  row.yield %y, %log_sum : tensor<20x3x8xf32>, tensor<3x20xf32>
}

row.kernel @own_gradient accumulates [true] attributes {private_sums = array<i1: true>} {
^bb0(%x: !rows):
  %y = row.copy %x : !rows
  row.yield %y : !rows
}
