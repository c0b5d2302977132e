// Finds where an example first went wrong.
#pragma once

#include "runtime/exec/Table.h"
#include "runtime/model/Model.h"

namespace loop::runtime {

struct Fault {
  std::string place;     ///< A file and line, or a parameter or an input.
  int64_t iteration = 0; ///< From 1; 0 is before the loop.
  bool afterLoop = false;
  bool isNan = false; ///< Or else infinite.
};

/// Solves the one example again on the CPU, an op at a time, and follows each value that is not
/// finite back to the op that made it from finite ones. Infinities that the source writes do not
/// count, and nor does anything that reaches no state or readout. Gives none if all goes well this
/// time.
std::optional<Fault> findFault(const Model &model, const Examples &example, Visit visit);

} // namespace loop::runtime
