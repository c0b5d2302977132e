// The sources in stdlib/, which the build embeds.
#pragma once

#include <span>
#include <string_view>

namespace loop::lang {

struct StdlibFile {
  std::string_view name; ///< `x` for stdlib/x.loop.
  std::string_view text;
};

std::span<const StdlibFile> stdlibFiles();

} // namespace loop::lang
