#include "runtime/data/BoardText.h"

#include <algorithm>
#include <fmt/format.h>

namespace loop::data {
namespace {

constexpr std::string_view spreadsheetAdvice =
    "import the column as text, or write blanks as '.', and save it again";

/// A spreadsheet keeps at most this many digits of a number.
constexpr size_t significantDigits = 17;

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool isCell(char c) { return isDigit(c) || c == '.'; }
/// Of any script. U+0080 to U+00BF and U+2000 to U+2FFF are punctuation, lines and shapes.
bool isLetter(std::string_view character) {
  const char c = character[0];
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         ((c & 0x80) && c != '\xC2' && c != '\xE2');
}

bool isAllCells(std::string_view text) { return std::ranges::all_of(text, isCell); }

/// Such as 4.3E+78 or 4,3e78: any number with a two-digit exponent that is not negative.
bool isHugeNumber(std::string_view text) {
  size_t mantissa = text.find_first_of("eE");
  if (mantissa == 0 || mantissa == std::string_view::npos)
    return false;
  std::string_view exponent = text.substr(mantissa + 1);
  exponent.remove_prefix(exponent.starts_with('+') ? 1 : 0);
  return text.find_first_not_of("0123456789.,") == mantissa && exponent.size() == 2 &&
         std::ranges::all_of(exponent, isDigit);
}

/// Such as 530070000600195000…0, with nothing but zeros past the digits that a double holds.
bool isRoundedNumber(std::string_view text) {
  size_t kept = text.find_last_not_of('0') + 1;
  return kept > boardSide && kept <= significantDigits && text[0] != '0' &&
         std::ranges::all_of(text, isDigit);
}

/// What spreadsheets and data frames write in place of a value.
bool isLostValue(std::string_view text) {
  constexpr std::array markers{"#DIV/0!", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!",
                               "N/A",     "NA",   "NaN",    "n/a",   "nan",   "NULL"};
  return std::ranges::find(markers, text) != markers.end();
}

} // namespace

size_t countCells(std::string_view text) { return std::ranges::count_if(text, isCell); }

Board parseBoard(std::string_view text, std::string_view role) {
  if (text.empty())
    throw BadLine(fmt::format("the {} is missing", role));
  if (isHugeNumber(text) || isRoundedNumber(text))
    throw BadLine(fmt::format("a spreadsheet has rounded the {} to the number {:.24}{}; {}", role,
                              text, text.size() > 24 ? "..." : "", spreadsheetAdvice));
  if (auto bad = std::ranges::find_if_not(text, isCell); bad != text.end())
    throw BadLine(fmt::format("character {} of the {} is {:?}; expected 1 to 9, or '.' or '0' for "
                              "a blank",
                              bad - text.begin() + 1, role, *bad));
  if (text.size() != boardCells) {
    std::string cause = fmt::format("the {} has {} cells, not {}", role, text.size(), boardCells);
    if (text.size() < boardCells && text[0] != '0' && std::ranges::all_of(text, isDigit) &&
        text.find('0') != std::string_view::npos)
      cause += fmt::format("; if a spreadsheet dropped its leading zeros, {}", spreadsheetAdvice);
    throw BadLine(cause);
  }
  Board board;
  std::ranges::transform(text, board.begin(), [](char c) { return c == '.' ? 0 : c - '0'; });
  return board;
}

bool resemblesBoard(std::string_view word) {
  constexpr size_t fewestClues = 17;
  size_t cells = countCells(word);
  return cells > boardCells / 2 || (word.size() == boardCells && cells >= fewestClues) ||
         isHugeNumber(word);
}

Fields wordsOf(std::string_view line) {
  Fields words;
  for (std::string_view field : splitFields(line, tableDelimiters))
    for (std::string_view word : splitWords(field, " ,;\t:|"))
      words.push_back(word);
  return words;
}

std::string cellsOf(std::string_view line) {
  std::string cells;
  Fields fields = splitFields(line, tableDelimiters);
  if (fields.size() == boardSide && std::ranges::all_of(fields, [](auto field) {
        return field.size() <= 1 && isAllCells(field);
      })) {
    for (std::string_view field : fields)
      cells += field.empty() ? " " : field;
    return cells;
  }
  Fields groups = wordsOf(line);
  for (std::string_view group : groups) {
    if (group.size() != groups[0].size() || group.size() > boardSide || !isAllCells(group))
      return "";
    cells += group;
  }
  return cells;
}

bool isDecoration(std::string_view line) {
  const size_t other = line.find_first_not_of(" \t,;\"-+=*|`");
  if (other == std::string_view::npos)
    return true;
  const std::string_view rest = line.substr(other);
  return rest.starts_with('\xE2') && std::ranges::all_of(splitCharacters(rest), [](auto character) {
           return character == " " || (character >= "\u2500" && character <= "\u257F");
         });
}

bool hasWords(std::string_view line, std::string_view cellLetters) {
  Fields letters = splitCharacters(line);
  std::erase_if(letters, [&](auto character) {
    return !isLetter(character) || cellLetters.find(character) != std::string_view::npos;
  });
  return std::ranges::adjacent_find(letters, std::not_equal_to{}) != letters.end();
}

bool isTitle(std::string_view line) {
  constexpr size_t longestNumber = 14; // A date and time, as 20250131235959.
  bool isProse = line.find(", ") != std::string_view::npos;
  auto isDamagedField = [&](auto field) {
    return isLostValue(field) || (!isProse && !field.empty() && isAllCells(field));
  };
  auto isDamagedWord = [](auto word) {
    return resemblesBoard(word) || countCells(word) > longestNumber;
  };
  return hasWords(line) && countCells(line) <= boardCells / 2 &&
         std::ranges::none_of(splitFields(line, tableDelimiters), isDamagedField) &&
         std::ranges::none_of(wordsOf(line), isDamagedWord);
}

bool isComment(std::string_view line) {
  line.remove_prefix(line.starts_with("\"#") ? 1 : 0); // As a spreadsheet saves a comment.
  if (!line.starts_with('#'))
    return false;
  Fields words = splitWords(line, " ,;\t:|\"");
  if (isLostValue(words[0]))
    return false;
  bool commentedOut = words[0].size() == boardCells + 1 && isAllCells(words[0].substr(1));
  if (!commentedOut && !line.starts_with("# ") && std::ranges::any_of(words, resemblesBoard))
    throw BadLine("the line starts with # but holds a board; write '# ' with a space to make it a "
                  "comment, or remove the #");
  return true;
}

} // namespace loop::data
