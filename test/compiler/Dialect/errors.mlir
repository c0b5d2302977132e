// RUN: loop-opt %s --split-input-file --verify-diagnostics

loop.routine @arity {
  %a = row.constant dense<1.0> : tensor<4xf32>
  // expected-error @+1 {{expects 2 operands}}
  %b = row.map add %a : (tensor<4xf32>) -> tensor<4xf32>
}

// -----

loop.routine @map {
  %a = row.constant dense<1.0> : tensor<4xf32>
  %b = row.constant dense<1.0> : tensor<3xf32>
  // expected-error @+1 {{expects 'tensor<3xf32>' to broadcast to 'tensor<4xf32>'}}
  %c = row.map add %a, %b : (tensor<4xf32>, tensor<3xf32>) -> tensor<4xf32>
}

// -----

loop.routine @broadcast {
  %a = row.constant dense<1.0> : tensor<4xf32>
  // expected-error @+1 {{expects 'tensor<4xf32>' to broadcast to 'tensor<4x2xf32>'}}
  %b = row.broadcast %a : tensor<4xf32> to tensor<4x2xf32>
}

// -----

loop.routine @reduce {
  %a = row.constant dense<1.0> : tensor<3x4xf32>
  // expected-error @+1 {{expects 'tensor<3xf32>' to broadcast to 'tensor<3x4xf32>'}}
  %b = row.reduce %a by sum : tensor<3x4xf32> to tensor<3xf32>
}

// -----

loop.routine @dot {
  %a = row.constant dense<1.0> : tensor<3x4xf32>
  // expected-error @+1 {{expects 'tensor<3x1xf32>' in place of 'tensor<3xf32>'}}
  %b = row.dot %a, %a : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3xf32>
}

// -----

loop.routine @gather {
  %buffer = loop.buffer input "tokens" in slot : memref<5xi32>
  %tokens = loop.load %buffer : tensor<5xi32>
  %table = row.constant dense<1.0> : tensor<3x4xf32>
  // expected-error @+1 {{expects 'tensor<5x4xf32>' in place of 'tensor<5x3xf32>'}}
  %b = row.gather %table, %tokens : (tensor<3x4xf32>, tensor<5xi32>) -> tensor<5x3xf32>
}

// -----

loop.routine @draw {
  %buffer = loop.buffer builtin "shared_key" in shared : memref<3xi32>
  %key = loop.load %buffer : tensor<3xi32>
  %zero = row.constant dense<0.0> : tensor<f32>
  // expected-error @+1 {{expects 'tensor<2xi32>' in place of 'tensor<3xi32>'}}
  %b = row.draw normal "z" %key, %zero : (tensor<3xi32>, tensor<f32>) -> tensor<4xf32>
}

// -----

loop.routine @reshape {
  %a = row.constant dense<1.0> : tensor<3x4xf32>
  // expected-error @+1 {{expects as many elements in its result as in its input}}
  %b = row.reshape %a : tensor<3x4xf32> to tensor<11xf32>
}

// -----

loop.routine @transpose {
  %a = row.constant dense<1.0> : tensor<3x3xf32>
  // expected-error @+1 {{expects a permutation of 2 axes}}
  %b = row.transpose %a [1, 1] : tensor<3x3xf32> to tensor<3x3xf32>
}

// -----

loop.routine @window {
  %a = row.constant dense<1.0> : tensor<3x4xf32>
  // expected-error @+1 {{expects 'tensor<2x4xf32>' in place of 'tensor<2x2xf32>'}}
  %b = row.window %a axis 0 from 1 : tensor<3x4xf32> to tensor<2x2xf32>
}

// -----

loop.routine @matmul {
  %a = row.constant dense<1.0> : tensor<3x4xf32>
  // expected-error @+1 {{expects 'tensor<4x4xf32>' in place of 'tensor<3x4xf32>'}}
  %b = row.matmul %a, %a : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
}

// -----

loop.routine @attention {
  %q = row.constant dense<1.0> : tensor<5x2x4xf32>
  %k = row.constant dense<1.0> : tensor<7x1x4xf32>
  // expected-error @+1 {{expects 'tensor<7x2x4xf32>' in place of 'tensor<7x1x4xf32>'}}
  %o, %l = row.attention %q, %k, %k {scale = 1.0 : f32}
      : (tensor<5x2x4xf32>, tensor<7x1x4xf32>, tensor<7x1x4xf32>) -> (tensor<5x2x4xf32>, tensor<2x5xf32>)
}

// -----

row.kernel @two_domains accumulates [false, false] {
^bb0(%a: tensor<3x4xf32>, %b: tensor<5x4xf32>):
  %c = row.copy %a : tensor<3x4xf32>
  // expected-error @+1 {{cannot share a kernel with ops on other rows}}
  %d = row.copy %b : tensor<5x4xf32>
  row.yield %c, %d : tensor<3x4xf32>, tensor<5x4xf32>
}

// -----

// expected-error @+1 {{expects one entry in 'accumulates' for each yielded value}}
row.kernel @flags accumulates [false, true] {
^bb0(%a: tensor<3x4xf32>):
  %c = row.copy %a : tensor<3x4xf32>
  row.yield %c : tensor<3x4xf32>
}

// -----

loop.routine @fused {
  %a = row.constant dense<1.0> : tensor<4xf32>
  // expected-error @+1 {{expects its body to take its inputs and yield its results}}
  %b = row.fused %a : (tensor<4xf32>) -> tensor<2xf32> {
  ^bb0(%x: tensor<4xf32>):
    %c = row.copy %x : tensor<4xf32>
    row.yield %c : tensor<4xf32>
  }
}

// -----

loop.routine @slerp {
  %a = row.constant dense<1.0> : tensor<3x4xf32>
  // expected-error @+1 {{expects at most one fraction for each row}}
  %b = geo.slerp %a, %a by %a : tensor<3x4xf32>, tensor<3x4xf32>
}

// -----

loop.routine @next {
  %a = loop.buffer input "x" in slot : memref<4xf32>
  // expected-error @+1 {{expects a buffer in scope 'state' or 'state_gradient'}}
  %b = loop.next %a : memref<4xf32>
}

// -----

loop.routine @iterate {
  %z = loop.buffer state "z" in state : memref<4xf32>
  loop.solver {
    %a = row.constant dense<1.0> : tensor<4xf32>
    // expected-error @+1 {{expects each state to keep one type, from its buffer to 'loop.yield'}}
    %b = loop.iterate %z : memref<4xf32> from %a : tensor<4xf32> -> tensor<4xf32> {
    ^bb0(%now: tensor<4xf32>):
      %c = row.dot %now, %now : (tensor<4xf32>, tensor<4xf32>) -> tensor<1xf32>
      loop.yield %c : tensor<1xf32>
    }
  }
}

// -----

loop.routine @rule_of_another_type {
  %x = row.constant dense<1.0> : tensor<4xf32>
  %other = row.constant dense<1.0> : tensor<f32>
  // expected-error @below {{expects its rule to take and to yield one value of its own type}}
  %y = row.with_gradient 0 %x : tensor<4xf32> {
  ^bb0(%g: tensor<4xf32>):
    row.yield %other : tensor<f32>
  }
}

// -----

loop.routine @noise_without_a_rate {
  %q = row.constant dense<1.0> : tensor<3x1x4xf32>
  %noise = row.constant dense<1.0> : tensor<1x3x3xf32>
  // expected-error @below {{expects 'noise' and 'dropout' together}}
  %y, %sums = row.attention %q, %q, %q noise %noise {scale = 1.0 : f32}
    : (tensor<3x1x4xf32>, tensor<3x1x4xf32>, tensor<3x1x4xf32>, tensor<1x3x3xf32>)
    -> (tensor<3x1x4xf32>, tensor<1x3xf32>)
}

// -----

loop.routine @three_to_a_word {
  %x = row.constant dense<1.0> : tensor<4xf32>
  // expected-error @below {{expects 2 or 4 operands}}
  %y = row.pack %x, %x, %x : (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xi32>
}

// -----

loop.routine @rank {
  %a = row.constant dense<1.0> : tensor<4xf32>
  %b = row.constant dense<1.0> : tensor<4x2xf32>
  // expected-error @+1 {{expects rank 2 in place of 'tensor<4xf32>'}}
  %c = row.matmul %a, %b : (tensor<4xf32>, tensor<4x2xf32>) -> tensor<2xf32>
}

// -----

loop.routine @half_scaled {
  %x = row.constant dense<1.0> : tensor<4x4xf32>
  %w = row.pack %x, %x : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xi32>
  // expected-error @below {{expects no scaling, or three operands of it}}
  %y = row.packed_matmul %w, %w, %x : (tensor<4x4xi32>, tensor<4x4xi32>, tensor<4x4xf32>) -> tensor<4x4xf32>
}

// -----

loop.routine @window_axis {
  %a = row.constant dense<1.0> : tensor<4xf32>
  // expected-error @+1 {{expects an axis below 1}}
  %b = row.window %a axis 1 from 0 : tensor<4xf32> to tensor<2xf32>
}

// -----

// expected-error @+1 {{expects its body to end in 'row.yield'}}
row.kernel @unended accumulates [] {
^bb0(%x: tensor<4xf32>):
  llvm.unreachable
}

// -----

row.kernel @foreign accumulates [false] {
^bb0(%x: tensor<4xf32>):
  // expected-error @+1 {{cannot run in a kernel}}
  %y = geo.project %x, %x : tensor<4xf32>
  row.yield %y : tensor<4xf32>
}
