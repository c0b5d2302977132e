#ifndef LOOP_DIALECT_LOOP_LOOPOPS_TD
#define LOOP_DIALECT_LOOP_LOOPOPS_TD

include "compiler/Dialect/KeywordEnum.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Loop_Dialect : Dialect {
  let name = "loop";
  let cppNamespace = "::loop";
  let summary = "A solver's iteration, its phases and the memory between them";
  let description = [{
    The runtime, and not generated code, drives the iteration: it halts each example, refills slots
    and keeps the tape. So `loop.iterate` is not an `scf.while` to be lowered. It is taken apart into
    phases, which are straight-line code and meet only through buffers.

    docs/library-format.md defines the phases, scopes and roles.
  }];
}

class Loop_Enum<string name, string summary, list<string> cases>
    : KeywordEnum<"::loop", name, summary, cases>;

// Forward phases in the order in which they run, then their backward ones in the same order.
def Loop_Phase : Loop_Enum<"Phase", "a part of a routine that the runtime runs by itself", [
  "prepare", "admit", "step", "readout",
  "prepare_backward", "admit_backward", "step_backward", "readout_backward"]>;

def Loop_Scope : Loop_Enum<"Scope", "who owns a buffer, and for how long", [
  "parameter", "shared", "slot", "state", "next_state", "tape", "scratch", "shared_scratch",
  "slot_gradient", "state_gradient", "next_state_gradient", "shared_gradient"]>;

def Loop_Role : Loop_Enum<"Role", "what a buffer means to the runtime", [
  "parameter", "option", "input", "builtin", "state", "halt", "readout", "metric", "loss", "setting", "record",
  "readout_gradient", "loss_gradient", "input_gradient", "parameter_gradient", "temporary"]>;

def Loop_Tensor : StaticShapeTensorOf<[F32, BF16, I32]>;
def Loop_Buffer : StaticShapeMemRefOf<[F32, BF16, I32]>;

class Loop_Op<string mnemonic, list<Trait> traits = []> : Op<Loop_Dialect, mnemonic, traits>;

def Loop_HoldsValue : TypesMatchWith<"the buffer holds the value", "value", "buffer",
                                     "::loop::bufferType($_self)">;

def Loop_RoutineOp : Loop_Op<"routine", [Symbol, IsolatedFromAbove, SingleBlock, NoTerminator]> {
  let summary = "buffers, and the code that runs on them";
  let description = [{
    The code is one `loop.solver` until `loop-hoist` replaces it with `loop.phase` ops. In an
    `unfused` routine each op stays a kernel of its own, so that a fault has one source line.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, UnitAttr:$differentiable, UnitAttr:$unfused);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $sym_name (`differentiable` $differentiable^)? (`unfused` $unfused^)? attr-dict-with-keyword
    $region
  }];
  let extraClassDeclaration = [{
    /// Declares a buffer for tensors of `type`, after the others.
    ::mlir::Value addBuffer(::mlir::Location location, Role role, Scope scope, ::mlir::Type type,
                            const ::llvm::Twine &name = "");
    /// The `loop.next` of a buffer, added on first use.
    ::mlir::Value nextOf(::mlir::Value buffer);
    /// The body of a phase, added on first use.
    ::mlir::Block *phase(Phase phase);
  }];
}

def Loop_BufferOp : Loop_Op<"buffer", [HasParent<"RoutineOp">,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "dense memory in one of the runtime's arenas";
  let description = [{
    `loop-plan-memory` gives it an offset in bytes. A temporary that nothing reads is erased along
    with all writes to it, and so is a source that nothing uses.

    ```mlir
    %z = loop.buffer state "z" in state : memref<81x64xf32>
    ```
  }];
  let arguments = (ins Loop_Role:$role, StrAttr:$name, Loop_Scope:$scope,
                       OptionalAttr<I64Attr>:$offset);
  let results = (outs Loop_Buffer:$result);
  let assemblyFormat = "$role $name `in` $scope (`at` $offset^)? attr-dict `:` type($result)";
  let hasCanonicalizeMethod = 1;
}

def Loop_NextOp : Loop_Op<"next", [Pure, HasParent<"RoutineOp">, SameOperandsAndResultType]> {
  let summary = "a state, or its gradient, as the next iteration will see it";
  let arguments = (ins Loop_Buffer:$buffer);
  let results = (outs Loop_Buffer:$result);
  let assemblyFormat = "$buffer attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Loop_SolverOp : Loop_Op<"solver", [HasParent<"RoutineOp">, SingleBlock, NoTerminator]> {
  let summary = "what happens to one example, as the source has it";
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "attr-dict-with-keyword $region";
}

def Loop_IterateOp : Loop_Op<"iterate", [HasParent<"SolverOp">, SingleBlock, SameVariadicOperandSize]> {
  let summary = "applies its body to the states again and again";
  let description = [{
    The body runs at least once. It may use any value from before it, and stores its halts. The
    results are the states after the iteration in which one fired, or the cap was reached.

    ```mlir
    %last = loop.iterate %z : memref<8xf32> from %first : tensor<8xf32> -> tensor<8xf32> {
    ^bb0(%now: tensor<8xf32>):
      %then = geo.slerp %now, %goal by %eta : tensor<8xf32>, tensor<f32>
      loop.yield %then : tensor<8xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<Loop_Buffer>:$states, Variadic<Loop_Tensor>:$initials);
  let results = (outs Variadic<Loop_Tensor>:$finals);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    ($states^ `:` type($states) `from` $initials `:` type($initials) `->` type($finals))?
    attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
}

def Loop_YieldOp : Loop_Op<"yield", [Pure, Terminator, HasParent<"IterateOp">]> {
  let summary = "the states for the next iteration";
  let arguments = (ins Variadic<Loop_Tensor>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Loop_PhaseOp : Loop_Op<"phase", [HasParent<"RoutineOp">, SingleBlock, NoTerminator]> {
  let summary = "straight-line code that never loads a buffer it writes";
  let arguments = (ins Loop_Phase:$phase);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$phase attr-dict-with-keyword $region";
  let extraClassDeclaration = [{
    /// Whether it runs once for all examples.
    bool isShared() { return getPhase() == Phase::Prepare || getPhase() == Phase::PrepareBackward; }
  }];
}

def Loop_LoadOp : Loop_Op<"load", [Pure, Loop_HoldsValue]> {
  let summary = "what a buffer held when the phase began";
  let arguments = (ins Loop_Buffer:$buffer);
  let results = (outs Loop_Tensor:$value);
  let assemblyFormat = "$buffer attr-dict `:` type($value)";
  let builders = [OpBuilder<(ins "::mlir::Value":$buffer)>];
}

def Loop_StoreOp : Loop_Op<"store", [Loop_HoldsValue]> {
  let summary = "sets a buffer, or adds to it";
  let description = [{
    Adding is the transpose of a load. To a shared buffer, it is also the sum over the batch.
  }];
  let arguments = (ins Loop_Tensor:$value, Loop_Buffer:$buffer, UnitAttr:$accumulate);
  let assemblyFormat = "(`add` $accumulate^)? $value `,` $buffer attr-dict `:` type($value)";
}

def Loop_LaunchOp : Loop_Op<"launch", [HasParent<"PhaseOp">]> {
  let summary = "runs a `row.kernel` on its input buffers, then its output buffers";
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<Loop_Buffer>:$buffers,
                       OptionalAttr<StrArrayAttr>:$blocked);
  let assemblyFormat = "$kernel `(` $buffers `)` attr-dict `:` type($buffers)";
}

def Loop_FillOp : Loop_Op<"fill", [HasParent<"PhaseOp">]> {
  let summary = "sets every element of a buffer";
  let arguments = (ins Loop_Buffer:$buffer, F32Attr:$value);
  let assemblyFormat = "$buffer `with` $value attr-dict `:` type($buffer)";
}

#endif
