#include "runtime/checkpoint/Safetensors.h"

#include "runtime/support/Error.h"
#include "runtime/support/Files.h"

#include <ATen/ops/empty.h>
#include <c10/util/safe_numerics.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <cstring>

namespace loop::runtime {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

using Json = nlohmann::json;
using NamedType = std::pair<std::string_view, at::ScalarType>;

constexpr const char *metadataKey = "__metadata__";
constexpr NamedType types[] = {{"F64", at::kDouble},    {"F32", at::kFloat}, {"F16", at::kHalf},
                               {"BF16", at::kBFloat16}, {"I64", at::kLong},  {"I32", at::kInt},
                               {"I16", at::kShort},     {"I8", at::kChar},   {"U8", at::kByte}};

at::Tensor parseTensor(const std::string &name, const Json &entry, std::string_view bytes) {
  const std::string typeName = entry.at("dtype");
  const NamedType *type = std::ranges::find(types, typeName, &NamedType::first);
  if (type == std::end(types))
    fail("'{}' has the unsupported type {}", name, typeName);
  const std::vector<int64_t> shape = entry.at("shape");
  uint64_t expected = c10::elementSize(type->second);
  for (int64_t size : shape)
    if (size < 0 || c10::mul_overflows(expected, static_cast<uint64_t>(size), &expected))
      fail("'{}' has the impossible shape {}", name, shape);
  if (expected != bytes.size())
    fail("'{}' has {} bytes, but its shape {} needs {}", name, bytes.size(), shape, expected);
  at::Tensor tensor = at::empty(shape, type->second);
  std::ranges::copy(bytes, static_cast<char *>(tensor.data_ptr()));
  return tensor;
}

TensorFile parse(std::string_view bytes) {
  uint64_t headerBytes = 0;
  if (bytes.size() < sizeof headerBytes)
    fail("it is too short");
  std::memcpy(&headerBytes, bytes.data(), sizeof headerBytes);
  bytes.remove_prefix(sizeof headerBytes);
  if (headerBytes > bytes.size())
    fail("its header runs past its end");
  const Json header = Json::parse(bytes.substr(0, headerBytes), nullptr, false);
  if (!header.is_object())
    fail("its header is not a JSON object");
  const std::string_view data = bytes.substr(headerBytes);

  TensorFile file;
  std::multimap<std::pair<uint64_t, uint64_t>, std::string> byOffsets;
  for (const auto &[name, entry] : header.items()) {
    if (name == metadataKey)
      file.metadata = entry;
    else
      byOffsets.emplace(entry.at("data_offsets").get<std::pair<uint64_t, uint64_t>>(), name);
  }
  uint64_t covered = 0;
  for (const auto &[offsets, name] : byOffsets) {
    auto [begin, end] = offsets;
    if (begin != covered || end < begin)
      fail("'{}' does not follow the tensor before it", name);
    if (end > data.size())
      fail("it is truncated inside '{}'", name);
    file.tensors[name] = parseTensor(name, header.at(name), data.substr(begin, end - begin));
    covered = end;
  }
  if (covered != data.size())
    fail("it has {} bytes after its last tensor", data.size() - covered);
  return file;
}

} // namespace

TensorFile readSafetensors(const std::filesystem::path &path) {
  const std::string bytes = readFile(path);
  try {
    return parse(bytes);
  } catch (const std::exception &error) {
    fail("{} is not a valid safetensors file: {}", path.string(), error.what());
  }
}

void writeSafetensors(const std::filesystem::path &path, const TensorFile &file) {
  // With the widest elements first and a padded header, every tensor is aligned.
  std::vector<std::pair<std::string, at::Tensor>> tensors(file.tensors.begin(), file.tensors.end());
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const auto &named) { return named.second.element_size(); });
  Json header = {{metadataKey, file.metadata}};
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
  std::string text = header.dump();
  text.append(-text.size() % sizeof(uint64_t), ' ');
  const uint64_t headerBytes = text.size();
  parts.insert(parts.begin(),
               {std::string_view(reinterpret_cast<const char *>(&headerBytes), sizeof headerBytes),
                std::string_view(text)});
  writeAtomically(path, parts);
}

} // namespace loop::runtime
