// Text to syntax tree. Both functions throw an Error at the first mistake.
#pragma once

#include "lang/Ast.h"

namespace loop::lang {

std::vector<Stmt> parseFile(const Source &source);
ExprPtr parseExpression(const Source &source);

} // namespace loop::lang
