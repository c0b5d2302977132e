#pragma once

#include "compiler/Codegen/Emitter.h"

namespace loop::codegen {

/// The elements of a draw at `positions`, which are words. The two halves of the key and the
/// counter are vectors of one, as loaded.
Value emitDraw(Emitter &e, row::DrawOp draw, std::array<Value, 2> key, Value counter,
               Value positions);

} // namespace loop::codegen
