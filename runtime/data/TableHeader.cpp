#include "runtime/data/TableHeader.h"

#include <algorithm>
#include <fmt/format.h>

namespace loop::data {

static std::optional<size_t> findColumn(const Fields &fields,
                                        std::initializer_list<std::string_view> names) {
  for (size_t column = 0; column < fields.size(); ++column)
    for (std::string_view name : names)
      if (std::ranges::equal(fields[column], name, {},
                             [](unsigned char c) { return std::tolower(c); }))
        return column;
  return std::nullopt;
}

void TableHeader::requireColumns(const Fields &row) const {
  if (row.size() < columns)
    throw BadLine(
        fmt::format("the row has only {} of the header's {} fields", row.size(), columns));
}

std::optional<TableHeader> parseHeader(std::string_view line) {
  for (size_t index = 0; index < tableDelimiters.size(); ++index) {
    std::string_view delimiter = tableDelimiters.substr(index, 1);
    Fields fields = splitFields(line, delimiter);
    auto puzzle =
        findColumn(fields, {"puzzle", "puzzles", "question", "questions", "quiz", "quizzes"});
    auto solution = findColumn(fields, {"solution", "solutions", "answer", "answers"});
    if (!puzzle || !solution)
      continue;
    while (fields.back().empty())
      fields.pop_back();
    return TableHeader{delimiter, *puzzle, *solution, fields.size()};
  }
  return std::nullopt;
}

} // namespace loop::data
