#include "runtime/data/TextRows.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <fmt/format.h>
#include <iconv.h>

namespace loop::data {
namespace {

constexpr int endOfFile = std::char_traits<char>::eof();
constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";

/// A set of bytes. The standard `find_first_of` is several times slower on long lines.
class ByteSet {
public:
  explicit constexpr ByteSet(std::string_view members) {
    for (unsigned char member : members)
      table[member] = true;
  }
  bool operator()(unsigned char byte) const { return table[byte]; }

private:
  std::array<bool, 256> table{};
};

std::string utf16ToUtf8(std::string bytes) {
  std::string text(2 * bytes.size(), '\0');
  char *in = bytes.data(), *out = text.data();
  size_t inLeft = bytes.size(), outLeft = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &in, &inLeft, &out, &outLeft);
  iconv_close(converter);
  if (inLeft != 0)
    throw BadLine("the file starts as UTF-16 but is damaged or cut short");
  text.resize(text.size() - outLeft);
  return text;
}

/// Strips spaces, no-break spaces, byte-order marks and `others` from both ends.
std::string_view trim(std::string_view text, std::string_view others = "") {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (std::string_view space : std::array<std::string_view, 3>{" ", "\xC2\xA0", byteOrderMark}) {
      text.remove_prefix(text.starts_with(space) ? space.size() : 0);
      text.remove_suffix(text.ends_with(space) ? space.size() : 0);
    }
    text.remove_prefix(std::min(text.find_first_not_of(others), text.size()));
    text.remove_suffix(text.size() - (text.find_last_not_of(others) + 1));
  }
  return text;
}

/// The position just past the quoted text that opens at `quote`, in which "" stands for a quote.
size_t skipQuoted(std::string_view line, size_t quote) {
  while (quote < line.size() && line[quote] == '"') {
    quote = line.find('"', quote + 1);
    if (quote == std::string_view::npos)
      throw BadLine("a quote is not closed on its line");
    ++quote;
  }
  return quote;
}

/// Splits at each of `delimiters` outside double quotes, and leaves the fields as they are.
Fields splitOutsideQuotes(std::string_view line, std::string_view delimiters) {
  ByteSet isDelimiter(delimiters);
  Fields fields;
  for (size_t start = 0; start <= line.size();) {
    size_t plain = skipQuoted(line, std::min(line.find_first_not_of(' ', start), line.size()));
    size_t end = std::find_if(line.begin() + plain, line.end(), isDelimiter) - line.begin();
    fields.push_back(line.substr(start, end - start));
    start = end + 1;
  }
  return fields;
}

} // namespace

std::ifstream openText(const std::filesystem::path &path) {
  if (std::filesystem::is_directory(path))
    throw std::runtime_error(fmt::format("{}: is a folder, not a file of puzzles", path.string()));
  std::ifstream in(path, std::ios::binary);
  if (!in)
    throw std::runtime_error(fmt::format("{}: {}", path.string(), std::strerror(errno)));
  return in;
}

LineReader::LineReader(std::istream &in, size_t maxBytes)
    : source(in.rdbuf()), maxBytes(maxBytes) {}

bool LineReader::advance() {
  if (source->sgetc() == endOfFile)
    return false;
  if (++count == 1 && source->sgetc() >= 0xFE) { // No UTF-8 text has such a byte.
    std::ostringstream bytes;
    bytes << source;
    converted.str(utf16ToUtf8(std::move(bytes).str()));
    source = &converted;
  }
  text.clear();
  int byte;
  while ((byte = source->sbumpc()) != endOfFile && byte != '\n' && byte != '\r') {
    if (byte == 0)
      throw BadLine("this is not text; save the file as CSV or plain text");
    if (text.size() == maxBytes)
      throw BadLine(fmt::format("the line is longer than {} bytes", maxBytes));
    text.push_back(static_cast<char>(byte));
  }
  if (byte == '\r' && source->sgetc() == '\n')
    source->sbumpc();
  return true;
}

std::string_view LineReader::line() const { return trim(text); }

std::string_view LineReader::verbatim() const {
  return std::string_view(text).substr(text.starts_with(byteOrderMark) ? byteOrderMark.size() : 0);
}

void LineReader::blame(const std::string &file, const BadLine &cause) const {
  throw std::runtime_error(
      fmt::format("{}:{}: {}", file, std::max<size_t>(count, 1), cause.what()));
}

Fields splitFields(std::string_view line, std::string_view delimiters) {
  Fields fields = splitOutsideQuotes(line, delimiters);
  for (std::string_view &field : fields)
    field = trim(field, "\t\"'=");
  return fields;
}

Fields splitVerbatim(std::string_view line, std::string_view delimiters) {
  Fields fields = splitOutsideQuotes(line, delimiters);
  for (std::string_view &field : fields)
    if (size_t open = field.find('"'), close = field.rfind('"'); open < close)
      field = field.substr(open + 1, close - open - 1);
  return fields;
}

Fields splitWords(std::string_view text, std::string_view separators) {
  ByteSet isSeparator(separators);
  Fields words;
  for (auto end = text.begin(); end != text.end();) {
    auto start = std::find_if_not(end, text.end(), isSeparator);
    end = std::find_if(start, text.end(), isSeparator);
    if (start != end)
      words.emplace_back(start, end);
  }
  return words;
}

Fields splitCharacters(std::string_view text) {
  Fields characters;
  while (!text.empty()) {
    size_t size = 1;
    while (size < text.size() && (text[size] & 0xC0) == 0x80)
      ++size;
    characters.push_back(text.substr(0, size));
    text.remove_prefix(size);
  }
  return characters;
}

} // namespace loop::data
