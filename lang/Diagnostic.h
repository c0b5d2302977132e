// Mistakes in the user's source: thrown where they are found, and printed by a Reporter.
#pragma once

#include "lang/Source.h"

#include <format>
#include <iosfwd>

namespace loop::lang {

using Names = std::vector<std::string>;

std::string formatText(std::string_view pattern, std::format_args arguments);

/// std::format, with its large implementation compiled once.
template <typename... Args>
std::string text(std::format_string<const Args &...> pattern, const Args &...arguments) {
  return formatText(pattern.get(), std::make_format_args(arguments...));
}

std::string join(const Names &parts, std::string_view separator = ", ");

/// "a, b or c", with `conjunction` before the last.
std::string inWords(Names parts, std::string_view conjunction);

/// The candidate that a name may be a misspelling of.
std::optional<std::string> nearest(std::string_view misspelt, const Names &candidates);

enum class Severity { Error, Warning };

class Error {
public:
  template <typename... Args>
  Error(Span span, std::format_string<const Args &...> cause, const Args &...arguments)
      : trace{{span, ""}}, cause(text(cause, arguments...)) {}

  Error &note(Span span, std::string message);
  Error &help(std::string repair);
  /// Makes the repair the candidate nearest to a misspelt name, if one is near.
  Error &suggest(std::string_view misspelt, const Names &candidates);
  /// Suggests one of a short list of choices, or else lists them.
  Error &offer(std::string_view misspelt, const Names &choices);
  /// Records the call or `extends` through which the failing code was reached.
  void reachedFrom(Span span, std::string how);
  /// Leads with the caller's line even when the failing code is the user's own.
  Error &blameCaller();
  /// Marks an error after which every other statement would fail too.
  Error &fatal();

  bool isFatal() const { return endsRun; }
  /// The same for one mistake in the user's source, by whatever calls it was reached.
  std::string identity() const;
  void print(std::ostream &out, Severity severity) const;

private:
  struct Remark {
    Span span;
    std::string message;
  };

  /// The step to show first: the user's innermost one.
  std::vector<Remark>::const_iterator lead() const;

  std::vector<Remark> trace; ///< From the failing code outwards.
  std::vector<Remark> notes;
  std::string cause, repair;
  bool callerIsToBlame = false, endsRun = false;
};

/// Made like an error, but never thrown.
using Warning = Error;

} // namespace loop::lang
