#ifndef LOOP_TRANSFORMS_PASSES_TD
#define LOOP_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def SimplifyGeometry : Pass<"geo-simplify", "::loop::RoutineOp"> {
  let summary = "Removes geometry that provably changes nothing";
  let description = [{
    Folds a retraction of a retraction into one, and drops a moderate positive factor before one.
    Both adjust epsilon, so that the function is the same on every row, zero included, and so is its
    gradient. Nothing is assumed to have unit norm: a retraction may give zero, and a parameter that
    training keeps at unit norm is off it once averaged.
  }];
}

def ExpandGeometry : Pass<"geo-expand", "::loop::RoutineOp"> {
  let summary = "Writes geometry as inner products, scalar work and weighted sums of rows";
  let description = [{
    Each expansion guards the operands of the branch it does not take, and states its own derivative
    with `row.surrogate` where the plain one would cancel. The backward pass is then finite and
    accurate with no more help.
  }];
  let dependentDialects = ["::loop::row::RowDialect"];
}

def ExpandVjp : Pass<"row-expand-vjp", "::loop::RoutineOp"> {
  let summary = "Writes each `row.vjp` as the derivatives of the ops between its point and its output";
  let description = [{
    They are the rules that `loop-differentiate` uses. The result is ordinary work, which is then
    hoisted, fused and differentiated like any other. It leaves no `row.watch`.
  }];
  let dependentDialects = ["::loop::row::RowDialect"];
}

def TrimRows : Pass<"row-trim-rows", "::loop::RoutineOp"> {
  let summary = "Computes only the rows that a slice reads";
  let description = [{
    A slice of the first axis moves up through every op that keeps rows apart, such as a matmul or
    the queries of attention, for as long as nothing else reads the rest. It comes before
    differentiation, so the backward pass shrinks too.
  }];
  let dependentDialects = ["::loop::row::RowDialect"];
}

def Hoist : Pass<"loop-hoist", "::loop::RoutineOp"> {
  let summary = "Moves each op to the phase that runs least often, and takes the loop apart";
  let description = [{
    An op that depends on no example goes to `prepare`, one that depends on no state to `admit`, one
    that depends on the current state to `step`, and one that depends on the final state to
    `readout`. A value that crosses phases gets a buffer, unless it is free to make again.
  }];
  let dependentDialects = ["::loop::row::RowDialect"];
}

def Differentiate : Pass<"loop-differentiate", "::loop::RoutineOp"> {
  let summary = "Adds a backward phase for each phase of a differentiable routine";
  let description = [{
    Reverse mode, one phase at a time, so the loop is never unrolled. A store becomes a load of the
    buffer's gradient and a load becomes an addition to it. The tape holds reductions, draws,
    what contractions write, and the ends of long chains such as a residual stream; other row work
    is done again. Only values on a path from a parameter or a float input to the loss or a readout
    get a gradient.

    Where it would need a second derivative of attention, it marks the routine `underivable`, as
    `row-expand-vjp` does. In every routine, it leaves no `row.surrogate` and no `row.with_gradient`.
  }];
  let options = [
    Option<"tapeOperands", "tape-operands", "bool", "false",
           "Also tape what contractions read, which spares a GPU's registers">,
  ];
  let dependentDialects = ["::loop::row::RowDialect"];
}

def CollapseSpans : Pass<"geo-collapse-spans", "::loop::RoutineOp"> {
  let summary = "Keeps chains of geodesic steps as weights on the rows they started from";
  let description = [{
    Slerps, retractions and their derivatives only scale and add rows, so a chain of them stays in
    the span of its inputs. The pass tracks each row as weights on those inputs, takes inner products
    from the inputs' own, and forms a row only where other work needs it. The chain becomes one sweep
    for inner products, scalar work, and one sweep for the weighted sum.

    The inner product of two sums is still measured. Derived, it would lose half its digits wherever
    the terms cancel, as they do at small angles and at antipodes.
  }];
  let dependentDialects = ["::loop::row::RowDialect"];
}

def PackWeights : Pass<"loop-pack-weights", "::loop::RoutineOp"> {
  let summary = "Lays out shared matrices, once, as the panels that the CPU's matmul streams";
  let description = [{
    Any other right operand is copied where its rows are not contiguous. With `per-word`, the matmuls
    of the `solve` routine's `step` become `row.packed_matmul` where their shapes fill vectors.
  }];
  let options = [
    Option<"lanes", "lanes", "int64_t", "8", "Floats in a vector register">,
    Option<"vectors", "vectors", "int64_t", "2", "The most vectors across a panel">,
    Option<"perWord", "per-word", "int64_t", "1", "Numbers to a word: 2 for bf16, 4 for bytes">,
  ];
  let dependentDialects = ["::loop::row::RowDialect"];
}

def NarrowContractions : Pass<"row-narrow-contractions", "::loop::RoutineOp"> {
  let summary = "Puts each example's matmuls and attention on bf16";
  let description = [{
    An operand is rounded where it is made, so weights are rounded once and the tape holds bf16. Row
    work that reads the same value still has it in f32. Results are bf16, except the softmax's
    logarithms and whatever is added to a gradient. States, and all other arithmetic, stay f32.
  }];
  let dependentDialects = ["::loop::row::RowDialect"];
}

def FreezeHalted : Pass<"loop-freeze-halted", "::loop::RoutineOp"> {
  let summary = "Makes an example that has halted keep its state, for devices that run all slots";
  let description = [{
    Adds the states `$status` and `$iterations` to an inference routine. The choice between the old
    and the new state fuses into the kernel that writes it, so halting costs no launch that moves
    rows, and no word with the host.
  }];
  let dependentDialects = ["::loop::row::RowDialect"];
}

def Fuse : Pass<"row-fuse", "::loop::RoutineOp"> {
  let summary = "Groups ops into kernels";
  let description = [{
    Joins row work to its readers on the same domain, the largest values first, unless a third kernel
    would have to run between them. Views go into the kernels that read through them. Afterwards a
    phase holds only loads, `row.fused` ops, and stores of their results, which may be reshaped.
  }];
  let options = [Option<"join", "join", "bool", "true", "If false, each op is its own kernel">];
  let dependentDialects = ["::loop::row::RowDialect"];
}

def Bufferize : Pass<"loop-bufferize", "::mlir::ModuleOp"> {
  let summary = "Turns each `row.fused` into a launch on buffers";
  let description = [{
    A stored value is computed straight into its buffer, and any other gets scratch. Kernels that are
    equal, as those of repeated layers are, become one.
  }];
  let dependentDialects = ["::loop::LoopDialect"];
}

def PlanMemory : Pass<"loop-plan-memory", "::loop::RoutineOp"> {
  let summary = "Gives each buffer an offset in its arena";
  let description = [{
    Scratch buffers share memory wherever their lifetimes allow. The others lie end to end.
  }];
}

#endif
