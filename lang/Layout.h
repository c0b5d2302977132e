// Flattens a solver and those it extends into one sequence of statements.
//
//   solver a { state z = ...                 solver b extends a {        state z = ...
//              iterate at most 9 {             let mix = Mixer()         let mix = Mixer()
//                block p = f(z)                damp z = mix(z, p)        | block p = f(z)
//                damp z = p } }              }                           | damp z = mix(z, p)
#pragma once

#include "lang/Evaluator.h"

namespace loop::lang {

/// Levels index `Layout::solvers`.
struct Line {
  const Stmt *stmt;
  Context section;
  size_t level; ///< Where it was written, which decides the names that it sees.
  size_t home;  ///< Where its name was first declared, which decides who sees that.
};

struct Layout {
  std::vector<const Stmt *> solvers; ///< Each extends the one before it.
  std::vector<Line> lines;           ///< In order of execution.
  std::optional<Line> loop;          ///< The `iterate` that gives the cap.
  std::optional<Line> flow;          ///< The last `flow`, which gives a segment's length.
  const Stmt *train = nullptr;       ///< The last `train` block.

  std::set<std::string> namesRead(const Loader &loader) const;
  /// The line's own place, or for one in the stdlib the first `extends` outside that.
  Span usersLine(const Line &line) const;
  /// Adds to an error at `level` the `extends` clauses that lead there.
  void trace(Error &error, size_t level) const;
};

Layout layOut(const Stmt &solver, Loader &loader);

} // namespace loop::lang
