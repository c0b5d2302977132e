#include "runtime/data/Npy.h"
#include "runtime/support/Error.h"

#define MINIZ_NO_ZLIB_COMPATIBLE_NAMES
#include <miniz/miniz.h>
#include <unistd.h>

#include <cstring>

namespace loop::data {
namespace {

using runtime::fail;
using Entry = mz_zip_archive_file_stat;

class Archive {
public:
  Archive(SharedBytes file, const std::string &name) : file(std::move(file)) {
    if (!mz_zip_reader_init_mem(&zip, this->file.view.data(), this->file.view.size(), 0))
      fail("{}: the ZIP archive is damaged or cut short: {}", name, lastError());
  }
  Archive(const Archive &) = delete;
  Archive &operator=(const Archive &) = delete;
  ~Archive() { mz_zip_reader_end(&zip); }

  std::vector<Entry> entries(const std::string &name) {
    std::vector<Entry> entries(mz_zip_reader_get_num_files(&zip));
    for (mz_uint index = 0; index < entries.size(); ++index)
      if (!mz_zip_reader_file_stat(&zip, index, &entries[index]))
        fail("{}: the ZIP archive is damaged: {}", name, lastError());
    return entries;
  }

  SharedBytes contents(const Entry &entry, const std::string &name) {
    if (!entry.m_is_supported)
      fail("{}: it is encrypted, or compressed by another method than deflate", name);
    return entry.m_method == MZ_DEFLATED ? inflate(entry, name) : locate(entry, name);
  }

private:
  const char *lastError() { return mz_zip_get_error_string(mz_zip_get_last_error(&zip)); }

  /// The data follows a local header, which ends with the sizes of two fields that come between.
  SharedBytes locate(const Entry &entry, const std::string &name) const {
    constexpr size_t headerBytes = 30;
    const SharedBytes local =
        file.slice(std::min<size_t>(entry.m_local_header_ofs, file.view.size()));
    uint16_t fieldBytes[2] = {};
    if (local.view.size() >= headerBytes)
      std::memcpy(fieldBytes, &local.view[headerBytes - sizeof fieldBytes], sizeof fieldBytes);
    const size_t start = headerBytes + fieldBytes[0] + fieldBytes[1];
    if (!local.view.starts_with(zipMagic) || start > local.view.size())
      fail("{}: it is not where the archive's directory says", name);
    const SharedBytes data = local.slice(start, entry.m_uncomp_size);
    const auto *bytes = reinterpret_cast<const unsigned char *>(data.view.data());
    if (mz_crc32(MZ_CRC32_INIT, bytes, data.view.size()) != entry.m_crc32)
      fail("{}: it is damaged: it does not match its checksum", name);
    return data;
  }

  SharedBytes inflate(const Entry &entry, const std::string &name) {
    const size_t size = entry.m_uncomp_size;
    if (size / sysconf(_SC_PAGESIZE) > static_cast<size_t>(sysconf(_SC_PHYS_PAGES) / 2))
      fail("{}: it inflates to {} bytes, over half of the memory; save it with numpy.savez, which "
           "does not compress",
           name, size);
    std::shared_ptr<char[]> memory = std::make_unique_for_overwrite<char[]>(size);
    if (!mz_zip_reader_extract_to_mem(&zip, entry.m_file_index, memory.get(), size, 0))
      fail("{}: it is damaged: {}", name, lastError());
    return {{memory.get(), size}, memory};
  }

  SharedBytes file;
  mz_zip_archive zip{};
};

} // namespace

NamedArrays indexNpz(const SharedBytes &file, const std::string &name) {
  const auto archive = std::make_shared<Archive>(file, name);
  NamedArrays arrays;
  for (const Entry &entry : archive->entries(name)) {
    std::filesystem::path member = entry.m_filename;
    if (member.extension() != ".npy")
      continue;
    const std::string origin = fmt::format("{}: {}", name, member.string());
    auto open = [=] { return parseNpy(archive->contents(entry, origin), origin); };
    if (!arrays.emplace(member.replace_extension().string(), open).second)
      fail("{}: the archive holds it twice", origin);
  }
  return arrays;
}

} // namespace loop::data
