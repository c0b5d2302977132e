// Whole-file reads and atomic writes. Errors name the file and the system's reason.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace loop::runtime {

/// An open file descriptor, closed on destruction.
class File {
public:
  /// Takes the flags of open(2).
  File(const std::filesystem::path &path, int flags);
  File(const File &) = delete;
  File &operator=(const File &) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  void write(std::string_view bytes) const;
  /// Waits until everything written is on the disk.
  void sync() const;

private:
  std::filesystem::path path_;
  int descriptor_;
};

std::string readFile(const std::filesystem::path &path);

/// Writes `parts` one after another. Whatever happens, `path` is either all old or all new.
void writeAtomically(const std::filesystem::path &path, std::span<const std::string_view> parts);

} // namespace loop::runtime
