// Finds where to go on after a syntax error, so that one run reports several.
#pragma once

#include "lang/Source.h"

namespace loop::lang {

/// Blanks the lines of a faulty statement that runs from offset `first` to at least `last`, with
/// those indented under it. Gives false if braces leave the rest of the text in doubt.
bool blankStatement(std::string &text, size_t first, size_t last);

} // namespace loop::lang
