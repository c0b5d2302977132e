#ifndef LOOP_DIALECT_ROW_ROWOPS_TD
#define LOOP_DIALECT_ROW_ROWOPS_TD

include "compiler/Dialect/KeywordEnum.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Row_Dialect : Dialect {
  let name = "row";
  let cppNamespace = "::loop::row";
  let summary = "Tensor values of one example, seen as rows";
  let description = [{
    A tensor is a set of rows: its last axis is the *width*, and the axes before it are its
    *domain*. Ops on one domain can share a kernel even across a norm, because a reduction along
    the row needs nothing from other rows. Linalg's elementwise fusion stops there, and Linalg has
    no derivatives; this dialect holds its own.

    Shapes are static and have no batch axis. Truth values are the floats 0 and 1. All arithmetic is
    f32: bf16 is only a way to store what contractions read and write.
  }];
}

def Row_Floats : StaticShapeTensorOf<[F32]>;
def Row_Tokens : StaticShapeTensorOf<[I32]>;
def Row_Halves : StaticShapeTensorOf<[BF16]>;
def Row_Product : StaticShapeTensorOf<[F32, BF16]>;
def Row_Tensor : StaticShapeTensorOf<[F32, BF16, I32]>;

class Row_Enum<string name, string summary, list<string> cases>
    : KeywordEnum<"::loop::row", name, summary, cases>;

// In order of arity, which `arityOf` relies on.
def Row_Function : Row_Enum<"Function", "a function of elements", [
  "neg", "abs", "exp", "expm1", "log", "log1p", "sqrt", "rsqrt", "sin", "cos", "acos", "tanh",
  "erf", "sigmoid", "floor",
  "add", "sub", "mul", "div", "max", "min", "atan2", "lt", "le", "eq", "ne",
  "select"]>;
def Row_Reduction : Row_Enum<"Reduction", "a way to combine elements", ["sum", "max"]>;
def Row_Distribution : Row_Enum<"Distribution", "a distribution", ["uniform", "normal"]>;

class Row_Op<string mnemonic, list<Trait> traits = []> : Op<Row_Dialect, mnemonic, traits>;

class Row_ValueOp<string mnemonic, list<Trait> traits = []> : Row_Op<mnemonic, [Pure] # traits> {
  let results = (outs Row_Floats:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

class Row_UnaryOp<string mnemonic, string attributes = ""> : Row_ValueOp<mnemonic> {
  let results = (outs Row_Tensor:$result);
  let assemblyFormat = "$input " # attributes # " attr-dict `:` type($input) `to` type($result)";
  let hasCanonicalizeMethod = 1;
}

//===----------------------------------------------------------------------===//
// Row work: what `row-fuse` joins into kernels
//===----------------------------------------------------------------------===//

def Row_ConstantOp : Row_Op<"constant", [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "a scalar or a table known at compile time";
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Row_Floats:$result);
  let assemblyFormat = "attr-dict $value";
}

def Row_MapOp : Row_ValueOp<"map"> {
  let summary = "applies a function to each element";
  let description = [{
    Operands broadcast as in NumPy. `max` and `min` pass a NaN on. `select` takes its second
    operand where the first is nonzero, and nothing of the other reaches the result.

    ```mlir
    %y = row.map mul %x, %s : (tensor<81x64xf32>, tensor<81x1xf32>) -> tensor<81x64xf32>
    ```
  }];
  let arguments = (ins Row_Function:$function, Variadic<Row_Floats>:$inputs);
  let assemblyFormat = "$function $inputs attr-dict `:` functional-type($inputs, $result)";
  let hasCanonicalizeMethod = 1;
}

def Row_BroadcastOp : Row_UnaryOp<"broadcast"> {
  let summary = "repeats a tensor as NumPy would";
  let arguments = (ins Row_Tensor:$input);
}

def Row_ReduceOp : Row_UnaryOp<"reduce", "`by` $kind"> {
  let summary = "undoes a broadcast by summing, or by taking the largest";
  let description = [{
    The result has any shape that broadcasts to the input's. In canonical form it reduces either
    along each row, or across rows, and not both.
  }];
  let arguments = (ins Row_Floats:$input, Row_Reduction:$kind);
  let extraClassDeclaration = [{
    bool isAcrossRows();
  }];
}

def Row_DotOp : Row_ValueOp<"dot", [SameTypeOperands, Commutative]> {
  let summary = "the inner product of each pair of rows, with a width of 1";
  let arguments = (ins Row_Floats:$lhs, Row_Floats:$rhs);
}

def Row_ToFloatOp : Row_ValueOp<"to_float", [SameOperandsAndResultShape]> {
  let summary = "tokens as numbers";
  let arguments = (ins Row_Tokens:$input);
  let hasVerifier = 0;
}

def Row_CopyOp : Row_Op<"copy", [Pure, SameOperandsAndResultType]> {
  let summary = "the same value, in dense memory of its own";
  let arguments = (ins Row_Tensor:$input);
  let results = (outs Row_Tensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def Row_NarrowOp : Row_ValueOp<"narrow", [SameOperandsAndResultShape]> {
  let summary = "rounds to bf16";
  let arguments = (ins Row_Floats:$input);
  let results = (outs Row_Halves:$result);
  let hasVerifier = 0;
}

def Row_PackOp : Row_ValueOp<"pack", [SameOperandsAndResultShape]> {
  let summary = "two floats as bf16, or four as bytes, in each word";
  let description = [{
    The first is in the lowest bits. A byte is the nearest whole number, modulo 256.
  }];
  let arguments = (ins Variadic<Row_Floats>:$parts);
  let results = (outs Row_Tokens:$result);
}

def Row_GatherOp : Row_ValueOp<"gather"> {
  let summary = "a table's row for each token";
  let description = [{ A token outside the table takes the nearest row. }];
  let arguments = (ins Row_Floats:$table, Row_Tokens:$tokens);
}

def Row_ScatterOp : Row_ValueOp<"scatter"> {
  let summary = "sums rows into a table by token: the transpose of `row.gather`";
  let arguments = (ins Row_Floats:$rows, Row_Tokens:$tokens);
}

def Row_DrawOp : Row_ValueOp<"draw"> {
  let summary = "random numbers";
  let description = [{
    Each element is a pure function of the key, the counter, the site's name and its own position,
    so no draw depends on the batch or on the order of execution. Uniform draws lie in (0, 1).
  }];
  let arguments = (ins Row_Distribution:$distribution, StrAttr:$site, Row_Tokens:$key,
                       Row_Floats:$counter);
  let assemblyFormat = [{
    $distribution $site operands attr-dict `:` functional-type(operands, results)
  }];
}

//===----------------------------------------------------------------------===//
// Views: they move no data, but change how their reader addresses it
//===----------------------------------------------------------------------===//

def Row_ReshapeOp : Row_UnaryOp<"reshape"> {
  let summary = "the same elements in row-major order, under another shape";
  let arguments = (ins Row_Tensor:$input);
}

def Row_TransposeOp : Row_UnaryOp<"transpose", "$permutation"> {
  let summary = "axis i of the result is axis `permutation[i]` of the input";
  let arguments = (ins Row_Tensor:$input, DenseI64ArrayAttr:$permutation);
}

def Row_WindowOp : Row_UnaryOp<"window", "`axis` $axis `from` $offset"> {
  let summary = "slices, pads or shifts along one axis";
  let description = [{
    `result[i] = input[i + offset]`, and zero outside the input. Its transpose is the window with
    the opposite offset. A concatenation is a sum of windows, and a convolution a weighted one.
  }];
  let arguments = (ins Row_Tensor:$input, I64Attr:$axis, SI64Attr:$offset);
}

def Row_WidenOp : Row_ValueOp<"widen", [SameOperandsAndResultShape]> {
  let summary = "reads bf16 as f32";
  let arguments = (ins Row_Halves:$input);
  let hasVerifier = 0;
}

//===----------------------------------------------------------------------===//
// Contractions: each is a kernel of its own
//===----------------------------------------------------------------------===//

def Row_MatmulOp : Row_ValueOp<"matmul"> {
  let summary = "[m, k] times [k, n]";
  let description = [{
    The right operand may also come as column panels, [p, k, n / p].
  }];
  let arguments = (ins Row_Floats:$lhs, Row_Floats:$rhs);
  let results = (outs Row_Product:$result);
  let hasCanonicalizeMethod = 1;
}

def Row_PackedMatmulOp : Row_ValueOp<"packed_matmul"> {
  let summary = "`row.matmul` on words from `row.pack`, each product being their inner product";
  let description = [{
    With no `scaling`, words hold bf16. Otherwise the left ones hold unsigned bytes and the right
    ones signed, and `scaling` is a scale for each row, a scale for each column, and an excess for
    each column. The result is (sum - excess) times both scales.
  }];
  let arguments = (ins Row_Tokens:$lhs, Row_Tokens:$rhs, Variadic<Row_Floats>:$scaling);
}

class Row_AttentionLikeOp<string mnemonic, dag tensors, string leading, list<Trait> traits>
    : Row_ValueOp<mnemonic, [AttrSizedOperandSegments] # traits> {
  let arguments = !con(tensors, (ins Optional<Row_Floats>:$mask, Optional<Row_Floats>:$noise,
                                     F32Attr:$scale, OptionalAttr<F32Attr>:$dropout));
  let assemblyFormat = leading # [{
    (`mask` $mask^)? (`noise` $noise^)? attr-dict `:` functional-type(operands, results)
  }];
}

def Row_AttentionOp : Row_AttentionLikeOp<"attention",
    (ins Row_Floats:$query, Row_Floats:$key, Row_Floats:$value), "$query `,` $key `,` $value",
    [AllShapesMatch<["query", "result"]>, AllTypesMatch<["key", "value"]>]> {
  let summary = "softmax attention on [tokens, heads, width]";
  let description = [{
    Also gives the log of each softmax's denominator, [heads, tokens]. The backward op rebuilds
    the weights from it, so they never reach the tape.

    A query sees the keys where `mask`, [keys, queries], is nonzero, and gives zeros if there are
    none. A weight is dropped where `noise`, [heads, keys, queries], is below the rate `dropout`,
    and the others are scaled up to make good.
  }];
  let results = (outs Row_Product:$result, Row_Floats:$log_sum);
}

def Row_AttentionBackwardOp : Row_AttentionLikeOp<"attention_backward",
    (ins Row_Floats:$query, Row_Floats:$key, Row_Floats:$value, Row_Floats:$output,
         Row_Floats:$log_sum, Row_Floats:$output_gradient),
    "$query `,` $key `,` $value `,` $output `,` $log_sum `,` $output_gradient",
    [AllShapesMatch<["query", "output", "output_gradient", "query_gradient"]>,
     AllShapesMatch<["key", "value", "key_gradient", "value_gradient"]>]> {
  let summary = "the gradients of `row.attention`";
  let description = [{ This is the one op that has no derivative. }];
  let results = (outs Row_Product:$query_gradient, Row_Product:$key_gradient,
                      Row_Product:$value_gradient);
}

//===----------------------------------------------------------------------===//
// Gradients and kernels
//===----------------------------------------------------------------------===//

def Row_SurrogateOp : Row_Op<"surrogate", [Pure, SameOperandsAndResultType]> {
  let summary = "one value with the gradient of another";
  let description = [{
    Equals `value`, while its gradient goes to `twin`, or nowhere if there is none. This is how
    source stops or scales a gradient, and how a geometry op states a stable derivative.
  }];
  let arguments = (ins Row_Floats:$value, Optional<Row_Floats>:$twin);
  let results = (outs Row_Floats:$result);
  let assemblyFormat = "$value (`like` $twin^)? attr-dict `:` type($result)";
}

def Row_WatchOp : Row_Op<"watch", [Pure, SameOperandsAndResultType]> {
  let summary = "the same value, as the point at which `row.vjp` differentiates";
  let description = [{
    Other uses of the input are constants to the `row.vjp`. The number keeps CSE from merging two.
  }];
  let arguments = (ins Row_Floats:$input, I64Attr:$number);
  let results = (outs Row_Floats:$result);
  let assemblyFormat = "$number $input attr-dict `:` type($result)";
}

def Row_VjpOp : Row_Op<"vjp", [Pure, AllTypesMatch<["point", "result"]>,
                               AllTypesMatch<["output", "gradient"]>]> {
  let summary = "the gradient of `point`, given the `gradient` of an `output` that follows from it";
  let arguments = (ins Row_Floats:$point, Row_Floats:$output, Row_Floats:$gradient);
  let results = (outs Row_Floats:$result);
  let assemblyFormat = [{
    $gradient `of` $output `at` $point attr-dict `:` type($output) `to` type($point)
  }];
}

def Row_WithGradientOp : Row_Op<"with_gradient", [Pure, SameOperandsAndResultType, SingleBlock]> {
  let summary = "the same value, with a rule for its gradient";
  let description = [{
    The rule takes the result's gradient and yields the input's. It may use any value from before
    it, and passes no gradient to those. A rule need not be linear, so the op stays in the phase
    where it was written, and the number keeps CSE from merging two.

    ```mlir
    %y = row.with_gradient 0 %x : tensor<8xf32> {
    ^bb0(%g: tensor<8xf32>):
      %clipped = row.map tanh %g : (tensor<8xf32>) -> tensor<8xf32>
      row.yield %clipped : tensor<8xf32>
    }
    ```
  }];
  let arguments = (ins Row_Floats:$input, I64Attr:$number);
  let results = (outs Row_Floats:$result);
  let regions = (region SizedRegion<1>:$rule);
  let assemblyFormat = "$number $input attr-dict `:` type($result) $rule";
  let hasRegionVerifier = 1;
}

def Row_FusedOp : Row_Op<"fused", [Pure, IsolatedFromAbove, SingleBlock]> {
  let summary = "ops that will run as one kernel";
  let description = [{
    The body holds views of its arguments, and either row work on one domain or one contraction.
    Only its inputs and results touch memory. `blocked` says why it did not absorb what it reads.
  }];
  let arguments = (ins Variadic<Row_Tensor>:$inputs, OptionalAttr<StrArrayAttr>:$blocked);
  let results = (outs Variadic<Row_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$inputs attr-dict `:` functional-type($inputs, $results) $region";
  let hasRegionVerifier = 1;
}

def Row_KernelOp : Row_Op<"kernel", [Symbol, IsolatedFromAbove, SingleBlock]> {
  let summary = "the body of a `row.fused`, bound to memory: what both back ends lower";
  let description = [{
    It takes a dense buffer for each argument, then one for each yielded value. A value is added to
    its buffer if it is marked in `accumulates`. A reduction across rows and a scatter always
    combine with what their buffer holds. `private_sums` marks the accumulated buffers that
    belong to one example. No buffer that it writes overlaps one that it reads.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, DenseBoolArrayAttr:$accumulates, OptionalAttr<DenseBoolArrayAttr>:$private_sums);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$sym_name `accumulates` $accumulates attr-dict-with-keyword $region";
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::OperandRange getOutputs() { return getBody()->getTerminator()->getOperands(); }
    /// The matmul or attention op, or null in a kernel of row work.
    ::mlir::Operation *getContraction();
  }];
}

def Row_YieldOp : Row_Op<"yield", [Pure, Terminator, ParentOneOf<["FusedOp", "KernelOp", "WithGradientOp"]>]> {
  let summary = "the values that a kernel writes, or the gradient that a rule gives";
  let arguments = (ins Variadic<Row_Tensor>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

#endif
