#ifndef LOOP_DIALECT_GEO_GEOOPS_TD
#define LOOP_DIALECT_GEO_GEOOPS_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Geo_Dialect : Dialect {
  let name = "geo";
  let cppNamespace = "::loop::geo";
  let summary = "The unit sphere, a row at a time";
  let description = [{
    Each op is defined on every input, with a finite gradient: off the sphere, at zero angle, at
    antipodes and on zero rows. Trained weights depend on those cases, so a rewrite must hold for
    all rows and not only for unit ones. Euclidean geometry is plain arithmetic and needs no ops.
  }];
}

def Geo_Rows : StaticShapeTensorOf<[F32]>;

class Geo_Op<string mnemonic, list<Trait> traits> : Op<Geo_Dialect, mnemonic, [Pure] # traits> {
  let results = (outs Geo_Rows:$result);
}

class Geo_RowsOp<string mnemonic> : Geo_Op<mnemonic, [SameOperandsAndResultType]> {
  let assemblyFormat = "operands attr-dict `:` type($result)";
}

class Geo_MeasureOp<string mnemonic> : Geo_Op<mnemonic, [SameTypeOperands, TypesMatchWith<
    "the result has one number for each row", "lhs", "result", "::loop::geo::measureType($_self)">]> {
  let arguments = (ins Geo_Rows:$lhs, Geo_Rows:$rhs);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($lhs)";
}

def Geo_RetractOp : Geo_RowsOp<"retract"> {
  let summary = "x / max(|x|, epsilon), so a zero row stays zero";
  let arguments = (ins Geo_Rows:$input, F64Attr:$epsilon);
}

def Geo_SlerpOp : Geo_Op<"slerp", [AllTypesMatch<["from", "to", "result"]>]> {
  let summary = "a fraction of the way along the great circle";
  let description = [{
    With c the inner product and W = acos c, it is (sin((1-s)W) from + sin(sW) to) / sin W, and is
    not renormalised: towards a zero row it shrinks. Where |c| > 1 - 1e-6 there is no arc to
    follow, and it is the normalised straight blend, or `from` where that blend vanishes.
  }];
  let arguments = (ins Geo_Rows:$from, Geo_Rows:$to, Geo_Rows:$fraction);
  let assemblyFormat = "$from `,` $to `by` $fraction attr-dict `:` type($result) `,` type($fraction)";
  let hasVerifier = 1;
}

def Geo_ExpOp : Geo_RowsOp<"exp"> {
  let summary = "follows a tangent v from p: cos|v| p + sin|v| v / |v|";
  let arguments = (ins Geo_Rows:$point, Geo_Rows:$tangent);
}

def Geo_LogOp : Geo_RowsOp<"log"> {
  let summary = "the tangent at `from` that leads to `to`; zero at the antipode, where all do";
  let arguments = (ins Geo_Rows:$from, Geo_Rows:$to);
}

def Geo_TransportOp : Geo_RowsOp<"transport"> {
  let summary = "carries a tangent along the great circle; unchanged at the antipode";
  let arguments = (ins Geo_Rows:$from, Geo_Rows:$to, Geo_Rows:$tangent);
}

def Geo_ProjectOp : Geo_RowsOp<"project"> {
  let summary = "the part of v that is tangent at p: v - <p, v> p";
  let arguments = (ins Geo_Rows:$point, Geo_Rows:$vector);
}

def Geo_AngleOp : Geo_MeasureOp<"angle"> {
  let summary = "2 atan2(|a - b|, |a + b|)";
  let description = [{
    Unlike acos of the inner product, this is accurate near 0 and pi, and on the sphere its gradient
    is tangent. At those two kinks the gradient is zero.
  }];
}

def Geo_VersineOp : Geo_MeasureOp<"versine"> {
  let summary = "1 - <a, b>";
}

#endif
