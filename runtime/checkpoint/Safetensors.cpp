#include "runtime/checkpoint/Safetensors.h"

#include "abi/checksum.h"
#include "runtime/data/SafetensorsIndex.h"
#include "runtime/support/Error.h"
#include "runtime/support/Files.h"

#include <ATen/ops/empty.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>

namespace loop::runtime {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

using Json = nlohmann::json;
using NamedType = std::pair<std::string_view, at::ScalarType>;

constexpr NamedType types[] = {{"F64", at::kDouble},    {"F32", at::kFloat}, {"F16", at::kHalf},
                               {"BF16", at::kBFloat16}, {"I64", at::kLong},  {"I32", at::kInt},
                               {"I16", at::kShort},     {"I8", at::kChar},   {"U8", at::kByte}};

at::Tensor toTensor(const std::string &name, const data::StoredArray &array) {
  const NamedType *type = std::ranges::find(types, array.type.name, &NamedType::first);
  if (type == std::end(types))
    fail("'{}' has the unsupported type {}", name, array.type.name);
  at::Tensor tensor = at::empty(array.shape, type->second);
  std::ranges::copy(array.bytes.view, static_cast<char *>(tensor.data_ptr()));
  return tensor;
}

constexpr const char *checksumKey = "loop_checksum";

std::string checksumOf(const TensorFile &file) {
  uint64_t sum = abi::checksum(Json(file.metadata).dump());
  for (const auto &[name, tensor] : file.tensors) {
    sum = abi::checksum(
        fmt::format("{} {} {}", name, toString(tensor.scalar_type()), tensor.sizes().vec()), sum);
    sum = abi::checksum({static_cast<const char *>(tensor.data_ptr()), tensor.nbytes()}, sum);
  }
  return fmt::format("{:016x}", sum);
}

} // namespace

TensorFile readSafetensors(const std::filesystem::path &path) {
  const data::SharedBytes bytes = data::mapFile(path);
  try {
    data::SafetensorsIndex index = data::indexSafetensors(bytes);
    TensorFile file{{}, std::move(index.metadata)};
    for (const auto &[name, array] : index.arrays)
      file.tensors[name] = toTensor(name, array);
    if (const auto sum = file.metadata.extract(checksumKey);
        sum && sum.mapped() != checksumOf(file))
      fail("it has changed since loop wrote it; if you edited it, remove '{}' from its metadata",
           checksumKey);
    return file;
  } catch (const std::exception &error) {
    fail("{} is not a valid safetensors file: {}", path.string(), error.what());
  }
}

void writeSafetensors(const std::filesystem::path &path, const TensorFile &file) {
  // With the widest elements first and a padded header, every tensor is aligned.
  std::vector<std::pair<std::string, at::Tensor>> tensors(file.tensors.begin(), file.tensors.end());
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const auto &named) { return named.second.element_size(); });
  Json header = {{data::safetensorsMetadataKey, file.metadata}};
  std::vector<std::string_view> parts;
  size_t offset = 0;
  for (const auto &[name, tensor] : tensors) {
    const NamedType *type = std::ranges::find(types, tensor.scalar_type(), &NamedType::second);
    if (type == std::end(types) || !tensor.is_contiguous() || !tensor.is_cpu())
      fail("cannot store '{}' in a safetensors file", name);
    header[name] = {{"dtype", type->first},
                    {"shape", tensor.sizes().vec()},
                    {"data_offsets", {offset, offset + tensor.nbytes()}}};
    parts.emplace_back(static_cast<const char *>(tensor.data_ptr()), tensor.nbytes());
    offset += tensor.nbytes();
  }
  header[data::safetensorsMetadataKey][checksumKey] = checksumOf(file);
  std::string text = header.dump();
  text.append(-text.size() % sizeof(uint64_t), ' ');
  const uint64_t headerBytes = text.size();
  parts.insert(parts.begin(),
               {std::string_view(reinterpret_cast<const char *>(&headerBytes), sizeof headerBytes),
                std::string_view(text)});
  writeAtomically(path, parts);
}

} // namespace loop::runtime
