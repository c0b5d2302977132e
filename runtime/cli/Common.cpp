#include "runtime/cli/Common.h"

#include "runtime/exec/Threads.h"
#include "runtime/support/Error.h"

#include <algorithm>

namespace loop::cli {
using runtime::fail;

static std::pair<std::string, double> parseAssignment(const std::string &text,
                                                      std::string_view flag) {
  size_t equals = text.find('=');
  if (equals == std::string::npos)
    fail("{} takes NAME=VALUE, not '{}'", flag, text);
  const char *number = text.c_str() + equals + 1;
  char *end = nullptr;
  double value = std::strtod(number, &end);
  if (end == number || *end != '\0')
    fail("{} {}: '{}' is not a number", flag, text, number);
  return {text.substr(0, equals), value};
}

runtime::Assignments parseAssignments(const std::vector<std::string> &texts,
                                      std::string_view flag) {
  runtime::Assignments assignments;
  for (const std::string &text : texts)
    assignments.push_back(parseAssignment(text, flag));
  return assignments;
}

runtime::Assignments applyFlags(const ModelFlags &flags) {
  if (flags.threads)
    runtime::setThreadCount(*flags.threads);
  return parseAssignments(flags.assignments, "--set");
}

std::string withCommas(int64_t number) { return fmt::to_string(fmt::group_digits(number)); }

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

} // namespace loop::cli
