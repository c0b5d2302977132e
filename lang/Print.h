// A readable listing of a checked program.
#pragma once

#include "lang/Program.h"

#include <iosfwd>

namespace loop::lang {

void print(const Program &program, std::ostream &out);

} // namespace loop::lang
