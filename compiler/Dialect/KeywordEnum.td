#ifndef LOOP_DIALECT_KEYWORDENUM_TD
#define LOOP_DIALECT_KEYWORDENUM_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/Utils.td"

// An enum whose case `next_state` in the IR is `NextState` in C++.
class KeywordEnum<string namespace, string name, string summary, list<string> keywords>
    : I32EnumAttr<name, summary, !foreach(i, !range(keywords),
          I32EnumAttrCase<snakeCaseToCamelCase<keywords[i]>.ret, i, keywords[i]>)> {
  let cppNamespace = namespace;
}

#endif
