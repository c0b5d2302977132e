// Puts the parser's complaint in plain words.
#pragma once

#include "lang/Diagnostic.h"

namespace loop::lang {

/// `tokens` runs from the start of the file to the one at fault, which is empty at the end of the
/// file. `expected` spells what could have come instead as the grammar does: 'let', NAME. If the
/// parser had looked past one word without learning what it begins, `undecided` is set.
Error explainSyntaxError(const std::vector<Span> &tokens, const Names &expected, bool undecided);

} // namespace loop::lang
