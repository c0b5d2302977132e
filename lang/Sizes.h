// Gives values to the sizes of a solver and of those that it extends.
#pragma once

#include "lang/Layout.h"

namespace loop::lang {

/// Names, and values as source would write them.
using SizeList = std::vector<std::pair<std::string, std::string>>;

struct BoundSizes {
  std::vector<Scope *> scopes; ///< One for each level, nested in that of the level before.
  SizeList values;
};

/// A size takes its value from `overrides`, else from the child that extends its solver, else from
/// its default.
BoundSizes bindSizes(Evaluator &evaluator, const Layout &layout, const SizeList &overrides);

} // namespace loop::lang
