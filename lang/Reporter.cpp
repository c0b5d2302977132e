#include "lang/Reporter.h"

#include "lang/Limits.h"

#include <algorithm>
#include <sstream>

namespace loop::lang {
namespace {

/// Whether the line on which `span` begins has a comment `# allow a, b` that lists the warning.
bool allows(Span span, std::string_view warning) {
  constexpr std::string_view marker = "# allow ";
  std::string_view line = std::string_view(span.source->text).substr(span.begin);
  line = line.substr(0, line.find_first_of("\r\n"));
  size_t start = line.find(marker);
  if (start == line.npos)
    return false;
  std::string list(line.substr(start + marker.size()));
  std::ranges::replace_if(list, [](char c) { return c == ',' || c == ':'; }, ' ');
  std::istringstream words(list);
  for (std::string word; words >> word;)
    if (word == warning)
      return true;
  return false;
}

} // namespace

void Reporter::error(const Error &error) {
  if (done || !seen.insert(error.identity()).second)
    return;
  done = error.isFatal() || errors == limits::errors;
  if (errors++ < limits::errors)
    error.print(out, Severity::Error);
  else
    out << text("note: there are more errors than these {}\n", limits::errors);
}

void Reporter::warning(std::string_view name, const Warning &warning) {
  if (!seen.insert(warning.identity()).second)
    return;
  warning.print(out, Severity::Warning);
  out << text("help: if it is meant, end the line with '# allow {}'\n", name);
}

bool Reporter::silences(std::string_view name, std::vector<Span> lines) const {
  lines.insert(lines.end(), solverLines.begin(), solverLines.end());
  return std::ranges::any_of(lines, [&](Span line) { return allows(line, name); });
}

} // namespace loop::lang
