// Text as lines, and lines as fields.
#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace loop::data {

/// What is wrong with the line being read. The reader adds the file and the line.
struct BadLine : std::runtime_error {
  using std::runtime_error::runtime_error;
};

constexpr size_t maxLineBytes = 1 << 16;

/// Throws std::runtime_error, worded "FILE: cause".
std::ifstream openText(const std::filesystem::path &path);

/// Reads UTF-8, or UTF-16 with a byte-order mark, whose lines end in LF, CRLF or CR.
class LineReader {
public:
  LineReader(std::istream &in, size_t maxBytes);

  /// Moves to the next line, if there is one. Throws BadLine if it is too long or is not text.
  bool advance();

  /// Without its byte-order mark and the spaces around it.
  std::string_view line() const;

  /// Without its byte-order mark, but with all its spaces.
  std::string_view verbatim() const;

  /// From 1.
  size_t number() const { return count; }

  /// Throws std::runtime_error, worded "FILE:LINE: cause".
  [[noreturn]] void blame(const std::string &file, const BadLine &cause) const;

private:
  std::streambuf *source;
  std::stringbuf converted;
  size_t maxBytes, count = 0;
  std::string text;
};

using Fields = std::vector<std::string_view>;

/// The characters that separate the fields of a table.
constexpr std::string_view tableDelimiters = ",;\t";

/// Splits at each of `delimiters` outside double quotes. A field loses its quotes, the spaces
/// around it, and the ' or = with which a spreadsheet marks text. Throws BadLine if a quote stays
/// open.
Fields splitFields(std::string_view line, std::string_view delimiters);

/// Likewise where spaces are data: a field loses only its quotes and what lies outside them.
Fields splitVerbatim(std::string_view line, std::string_view delimiters);

/// The runs of characters between any of `separators`.
Fields splitWords(std::string_view text, std::string_view separators);

/// The bytes of each character of UTF-8.
Fields splitCharacters(std::string_view text);

} // namespace loop::data
