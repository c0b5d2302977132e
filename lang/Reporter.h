// Prints errors and warnings as they are found, each of them once.
#pragma once

#include "lang/Diagnostic.h"

#include <set>

namespace loop::lang {

/// Thrown to give up work that an error, already printed, has made pointless.
struct AlreadyReported {};

class Reporter {
public:
  explicit Reporter(std::ostream &out) : out(out) {}

  void error(const Error &error);
  /// Prints it, and says that `name` silences it.
  void warning(std::string_view name, const Warning &warning);
  /// Whether a comment `# allow NAME` ends one of these lines, or one of `solverLines`.
  bool silences(std::string_view name, std::vector<Span> lines) const;

  /// Where the solver, and each that it extends, begins.
  std::vector<Span> solverLines;

  bool hasErrors() const { return errors > 0; }
  /// Whether looking for more errors is of no use.
  bool isDone() const { return done; }

private:
  std::ostream &out;
  std::set<std::string> seen;
  int64_t errors = 0;
  bool done = false;
};

} // namespace loop::lang
