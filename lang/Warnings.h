// Likely mistakes in a program that compiles. Source silences each by its name.
#pragma once

#include "lang/Layout.h"

namespace loop::lang {

/// `misspelt`: nothing reads a new name, which is near one that its line would have replaced or
/// assigned.
void warnOfMisspeltReplacements(const Layout &layout, Loader &loader);

/// `fine-tolerance`: the condition of a `halt converged` asks for more digits than f32 has.
void warnOfFineTolerances(const Evaluator &evaluator, const Tensor &condition, Span span);

/// `no-gradient`: the loss does not depend differentiably on a trained parameter.
void warnOfUnreachedParameters(const Evaluator &evaluator, const Program &program);

} // namespace loop::lang
