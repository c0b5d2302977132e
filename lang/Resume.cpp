#include "lang/Resume.h"

#include <algorithm>

namespace loop::lang {
namespace {

/// Whether the braces outside comments and strings pair up.
bool bracesPair(std::string_view text) {
  int64_t depth = 0;
  for (size_t i = 0; i < text.size() && depth >= 0; ++i) {
    if (text[i] == '#' || text[i] == '"')
      i = std::min(text.find_first_of(text[i] == '#' ? "\n" : "\"\n", i + 1), text.size());
    else
      depth += (text[i] == '{') - (text[i] == '}');
  }
  return depth == 0;
}

} // namespace

bool blankStatement(std::string &text, size_t first, size_t last) {
  auto nextLine = [&](size_t at) { return std::min(text.find('\n', at), text.size() - 1) + 1; };
  auto firstMark = [&](size_t line) {
    return std::min(text.find_first_not_of(" \t\r", line), text.size());
  };
  size_t begin = text.rfind('\n', first) + 1, indent = firstMark(begin) - begin;
  size_t end = nextLine(last);
  for (; end < text.size(); end = nextLine(end)) {
    size_t mark = firstMark(end);
    bool isEmpty = text[mark] == '\n' || text[mark] == '#';
    bool closes = mark - end == indent && std::string_view(")]}").find(text[mark]) != text.npos;
    if (!isEmpty && !closes && mark - end <= indent)
      break;
  }
  if (!bracesPair(text) || !bracesPair(std::string_view(text).substr(begin, end - begin)))
    return false;
  for (size_t i = begin; i < end; ++i)
    text[i] = text[i] == '\n' ? '\n' : ' ';
  return true;
}

} // namespace loop::lang
