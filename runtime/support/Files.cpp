#include "runtime/support/Files.h"

#include "runtime/support/Error.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>

namespace loop::runtime {
namespace fs = std::filesystem;

[[noreturn]] static void failTo(std::string_view action, const fs::path &path) {
  const char *reason = std::strerror(errno);
  fail("cannot {} {}: {}", action, path.string(), reason);
}

File::File(const fs::path &path, int flags)
    : path_(path), descriptor_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0)
    failTo("open", path);
}

File::~File() { close(descriptor_); }

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0)
      bytes.remove_prefix(written);
    else if (errno != EINTR)
      failTo("write", path_);
  }
}

void File::writeAtEnd(std::string_view bytes, int64_t replacing) const {
  if (lseek(descriptor_, -replacing, SEEK_END) < 0)
    failTo("write", path_);
  write(bytes);
}

void File::sync() const {
  // EINVAL is from a file system that cannot synchronise this kind of file.
  if (fsync(descriptor_) != 0 && errno != EINVAL)
    failTo("write", path_);
}

bool File::tryLock() const {
  // NFS locks a regular file across machines, but not a folder. Any other failure is from a file
  // system that has no locks.
  return flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void File::lock() const { flock(descriptor_, LOCK_EX); }

const fs::path &createFolder(const fs::path &folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    fail("cannot create the folder {}: {}", folder.string(), error.message());
  return folder;
}

std::string readFile(const fs::path &path) {
  if (fs::exists(path) && !fs::is_regular_file(path))
    fail("cannot read {}: it is not a regular file", path.string());
  std::ifstream in(path, std::ios::binary);
  if (!in)
    failTo("open", path);
  std::string bytes(fs::file_size(path), '\0');
  if (!in.read(bytes.data(), std::ssize(bytes)))
    failTo("read", path);
  return bytes;
}

void writeAtomically(const fs::path &path, std::span<const std::string_view> parts) {
  fs::path temporary = path.string() + ".partial";
  try {
    File file(temporary, O_WRONLY | O_CREAT | O_TRUNC);
    for (std::string_view part : parts)
      file.write(part);
    file.sync();
    fs::rename(temporary, path);
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
  File(fs::absolute(path).parent_path(), O_RDONLY | O_DIRECTORY).sync();
}

} // namespace loop::runtime
