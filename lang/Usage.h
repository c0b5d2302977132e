// How a program uses its inputs and its tables.
#pragma once

#include "lang/Program.h"

namespace loop::lang {

/// Fills in each input's `limit` and `onlyScored`, and each parameter's `indexedBy`.
void recordUsage(Program &program);

} // namespace loop::lang
