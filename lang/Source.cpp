#include "lang/Source.h"

#include <algorithm>

namespace loop::lang {

Source::Source(std::string name, std::string_view contents, bool isStdlib)
    : name(std::move(name)), text(contents.substr(contents.starts_with("\xEF\xBB\xBF") ? 3 : 0)),
      isStdlib(isStdlib), lineStarts{0} {
  for (size_t i = 0; i < text.size(); ++i)
    if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n'))
      lineStarts.push_back(i + 1);
}

std::string_view Span::text() const {
  return std::string_view(source->text).substr(begin, end - begin);
}

Position Span::position() const {
  if (!source)
    return {};
  auto nextLine = std::ranges::upper_bound(source->lineStarts, begin);
  auto before = std::ranges::count_if(Span{source, nextLine[-1], begin}.text(), beginsCharacter);
  return {source->name, static_cast<unsigned>(nextLine - source->lineStarts.begin()),
          static_cast<unsigned>(before + 1)};
}

} // namespace loop::lang
