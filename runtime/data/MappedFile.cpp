#include "runtime/data/MappedFile.h"

#include "runtime/support/Error.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

namespace loop::data {
namespace fs = std::filesystem;

SharedBytes mapFile(const fs::path &path) {
  if (fs::exists(path) && !fs::is_regular_file(path))
    runtime::fail("cannot read {}: it is not a regular file", path.string());
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    runtime::fail("cannot open {}: {}", path.string(), std::strerror(errno));
  const size_t size = lseek(descriptor, 0, SEEK_END);
  void *start = size == 0 ? nullptr : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int error = errno;
  close(descriptor);
  if (start == MAP_FAILED)
    runtime::fail("cannot map {}: {}", path.string(), std::strerror(error));
  return {{static_cast<const char *>(start), size},
          std::shared_ptr<void>(start, [size](void *mapped) { munmap(mapped, size); })};
}

} // namespace loop::data
