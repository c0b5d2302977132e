// Follows the gradient of the loss back through a training routine.
#pragma once

#include "lang/Program.h"

#include <set>

namespace loop::lang {

/// The parameters that a gradient may reach. It errs towards too many, never too few.
std::set<std::string> parametersWithGradient(const Program &program);

} // namespace loop::lang
