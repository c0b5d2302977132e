// Text to syntax tree. Both functions throw if there is a mistake.
#pragma once

#include "lang/Ast.h"
#include "lang/Reporter.h"

namespace loop::lang {

/// Reports each statement that does not parse.
std::vector<Stmt> parseFile(const Source &source, Reporter &reporter);
ExprPtr parseExpression(const Source &source);

} // namespace loop::lang
