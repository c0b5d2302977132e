#include "runtime/plan/Library.h"

#include "abi/checksum.h"
#include "runtime/support/Error.h"
#include "runtime/support/Files.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <optional>

namespace loop::runtime {

/// A shared object, loaded from an anonymous file in memory.
class Library::Image {
public:
  Image() : descriptor_(memfd_create("loop-library", MFD_CLOEXEC)) {
    if (descriptor_ < 0)
      fail("cannot make a file in memory: {}", std::strerror(errno));
  }
  Image(const Image &) = delete;
  Image &operator=(const Image &) = delete;

  ~Image() {
    if (handle_)
      dlclose(handle_);
    // dlopen knows objects by path, so the path of one that stays loaded must not be reused.
    if (!dlopen(path().c_str(), RTLD_LAZY | RTLD_NOLOAD))
      close(descriptor_);
  }

  /// On failure, dlerror() gives the reason.
  bool load(std::string_view bytes) {
    File(path(), O_WRONLY).write(bytes);
    handle_ = dlopen(path().c_str(), RTLD_NOW | RTLD_LOCAL);
    return handle_;
  }

  const void *symbol(const char *name) const { return dlsym(handle_, name); }

private:
  std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

  int descriptor_;
  void *handle_ = nullptr;
};

/// What follows the section headers, which linkers write last; none if the file ends before they
/// do.
static std::optional<std::string_view> tailOf(std::string_view bytes) {
  Elf64_Ehdr header;
  if (bytes.size() < sizeof header)
    return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  const size_t tableBytes = size_t{header.e_shnum} * header.e_shentsize;
  if (header.e_shoff > bytes.size() || tableBytes > bytes.size() - header.e_shoff)
    return std::nullopt;
  return bytes.substr(header.e_shoff + tableBytes);
}

/// dlopen crashes on a damaged file. Tools such as `strip` remove the seal, and leave no tail.
static void requireIntact(const std::string &name, std::string_view bytes) {
  const std::optional<std::string_view> tail = tailOf(bytes);
  if (!tail)
    fail("{} is truncated; compile it again", name);
  if (!tail->empty() && *tail != abi::sealOf(bytes.substr(0, bytes.size() - tail->size())))
    fail("{} has changed since loopc wrote it; compile it again", name);
}

Library::Library(const std::filesystem::path &path) : image_(std::make_unique<Image>()) {
  const std::string name = path.string(), bytes = readFile(path);
  if (path.extension() == ".loop")
    fail("{0} is source, not a library; compile it with: loopc {0} -o {1}.so", name,
         path.stem().string());
  if (!bytes.starts_with(ELFMAG))
    fail("{} is not a library that loopc wrote", name);
  requireIntact(name, bytes);
  if (!image_->load(bytes))
    fail("cannot load {}: {}", name, dlerror());

  exported_ = static_cast<const LoopLibrary *>(image_->symbol(LOOP_LIBRARY_SYMBOL));
  if (!exported_)
    fail("{} is not a library that loopc wrote", name);
  if (exported_->format != LOOP_LIBRARY_FORMAT)
    fail("{} has format {}, and this runtime reads format {}; compile it with the matching loopc",
         name, exported_->format, LOOP_LIBRARY_FORMAT);
  try {
    plan_ = parsePlan(exported_->plan);
  } catch (const std::exception &error) {
    fail("the plan in {} is damaged: {}", name, error.what());
  }
  if ((plan_.matmul == "bf16" && !__builtin_cpu_supports("avx512bf16")) ||
      (plan_.matmul == "int8" && !__builtin_cpu_supports("avx512vnni")))
    fail("{} needs instructions for {}, which this CPU lacks; compile it without --matmul", name,
         plan_.matmul);
  if (plan_.cpu == "x86-64-v4" && !__builtin_cpu_supports("x86-64-v4"))
    fail("{} needs AVX-512, which this CPU lacks; compile it with: loopc --cpu x86-64-v3", name);
  if (plan_.cpu == "x86-64-v3" && !__builtin_cpu_supports("x86-64-v3"))
    fail("{} needs AVX2 and FMA, which this CPU lacks", name);
}

Library::~Library() = default;

} // namespace loop::runtime
