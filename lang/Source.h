// Source text, and places in it.
#pragma once

#include "lang/Program.h"

#include <string_view>

namespace loop::lang {

struct Source {
  /// Drops a leading byte order mark.
  Source(std::string name, std::string_view contents, bool isStdlib = false);

  std::string name;
  std::string text;
  bool isStdlib;
  std::vector<size_t> lineStarts;
};

/// A range of bytes, or no place at all if `source` is null.
struct Span {
  const Source *source = nullptr;
  size_t begin = 0, end = 0;

  std::string_view text() const;
  bool isUsers() const { return source && !source->isStdlib; }
  /// Lines and columns count from 1, and columns count characters.
  Position position() const;
};

/// Whether a byte of UTF-8 begins a character.
inline bool beginsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

} // namespace loop::lang
