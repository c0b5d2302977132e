// A flow is an iteration that a grid of times drives.
//
//   flow t, dt over grid {        iterate at most grid.count {
//                                   let t = grid(iteration)
//                                   let dt = grid(iteration + 1) - t
//     ...                           ...
//                                   halt finished if iteration + 1 >= grid.count
//   }                             }
#pragma once

#include "lang/Ast.h"

namespace loop::lang {

/// Adds the cap, the times and the halt to a `loop` that holds a flow's body.
void expandFlow(Stmt &loop, const Identifier &time, const Identifier &interval,
                const Identifier &grid);

} // namespace loop::lang
