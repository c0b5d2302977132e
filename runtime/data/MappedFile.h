// Files in memory, of which only the pages that are touched are read.
#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

namespace loop::data {

/// Bytes that stay valid for as long as any copy of this does.
struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const void> owner;

  SharedBytes slice(size_t offset, size_t size = std::string_view::npos) const {
    return {view.substr(offset, size), owner};
  }
};

SharedBytes mapFile(const std::filesystem::path &path);

} // namespace loop::data
