// The reverse-mode rule of each `row` op.
#pragma once

#include "compiler/Dialect/Row/Expr.h"

namespace loop {

/// The routine's attribute for the location of a `row.attention_backward` that it would have to
/// differentiate. A routine that has it is unusable.
constexpr llvm::StringLiteral underivableAttrName = "underivable";

/// Whether any gradient reaches this operand from its op's result.
bool carriesGradient(mlir::OpOperand &operand);

/// The gradient of one operand, with its shape, given that of the op's first result. Rules for
/// several operands of one op may repeat work, which CSE merges.
row::Expr pullBack(mlir::ImplicitLocOpBuilder &builder, mlir::OpOperand &operand,
                   mlir::Value gradient);

} // namespace loop
