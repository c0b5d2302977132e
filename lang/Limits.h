// Bounds on time, memory and stack depth. docs/language.md lists them.
#pragma once

#include <cstdint>

namespace loop::lang::limits {

constexpr int64_t fileBytes = 1 << 18;
/// For a name, a number or a string.
constexpr int64_t tokenBytes = 256;
constexpr int64_t syntaxDepth = 200;
/// In a solver, with those it inherits.
constexpr int64_t statements = 1000;
/// For calls, imports, `extends` and lists within lists.
constexpr int64_t nesting = 64;
/// Expressions under evaluation at once, over all open calls.
constexpr int64_t evaluationDepth = 600;
/// Expressions evaluated and list items made or read, in each of the two modes.
constexpr int64_t work = 2'000'000;
constexpr int64_t listItems = 1'000'000;
constexpr int64_t nodes = 50'000;
/// Printed in one run.
constexpr int64_t errors = 10;
constexpr int64_t rank = 8;
/// The CPU's attention is unrolled along a head.
constexpr int64_t headWidth = 4096;
constexpr int64_t tensorElements = (int64_t{1} << 31) - 1;

} // namespace loop::lang::limits
