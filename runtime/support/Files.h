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
  /// Writes over the last `replacing` bytes of the file, and on from there.
  void writeAtEnd(std::string_view bytes, int64_t replacing = 0) const;
  /// Waits until everything written is on the disk.
  void sync() const;
  /// Takes a lock that lasts while the file is open. Gives false if another process has it.
  bool tryLock() const;
  /// Likewise, but waits for it.
  void lock() const;

private:
  std::filesystem::path path_;
  int descriptor_;
};

/// Makes the folder, with its parents, unless it exists. Gives it back.
const std::filesystem::path &createFolder(const std::filesystem::path &folder);

std::string readFile(const std::filesystem::path &path);

/// Writes `parts` one after another. Whatever happens, `path` is either all old or all new.
void writeAtomically(const std::filesystem::path &path, std::span<const std::string_view> parts);

} // namespace loop::runtime
