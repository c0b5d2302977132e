#include "runtime/data/SafetensorsIndex.h"

#include "runtime/support/Error.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstring>

namespace loop::data {

using runtime::fail;
using Json = nlohmann::json;

static StoredArray parseEntry(const std::string &name, const Json &entry, SharedBytes bytes) {
  const std::string typeName = entry.at("dtype");
  const auto type = std::ranges::find(numberTypes(), typeName, &NumberType::name);
  if (type == numberTypes().end())
    fail("'{}' has the unsupported type {}", name, typeName);
  StoredArray array{*type, entry.at("shape"), std::move(bytes)};
  try {
    array.checkSize();
  } catch (const std::runtime_error &error) {
    fail("'{}': {}", name, error.what());
  }
  return array;
}

bool resemblesSafetensors(std::string_view file) {
  // The high half of the header's length, and the header's first byte.
  using namespace std::string_view_literals;
  return file.size() > sizeof(uint64_t) && file.substr(sizeof(uint32_t)).starts_with("\0\0\0\0{"sv);
}

SafetensorsIndex indexSafetensors(const SharedBytes &file) {
  uint64_t headerBytes = 0;
  if (file.view.size() < sizeof headerBytes)
    fail("it is too short");
  std::memcpy(&headerBytes, file.view.data(), sizeof headerBytes);
  if (headerBytes > file.view.size() - sizeof headerBytes)
    fail("its header runs past its end");
  auto check = [](int depth, Json::parse_event_t, const Json &value) {
    if (value.is_number_float() || depth > 8)
      fail("its header has a number that is no size, or is nested too deeply");
    return true;
  };
  const Json header = Json::parse(file.view.substr(sizeof headerBytes, headerBytes), check, false);
  if (!header.is_object())
    fail("its header is not a JSON object");
  const SharedBytes data = file.slice(sizeof headerBytes + headerBytes);

  SafetensorsIndex index;
  std::multimap<std::pair<uint64_t, uint64_t>, std::string> byOffsets;
  for (const auto &[name, entry] : header.items()) {
    if (name == safetensorsMetadataKey)
      index.metadata = entry.is_null() ? Json::object() : entry;
    else
      byOffsets.emplace(entry.at("data_offsets").get<std::pair<uint64_t, uint64_t>>(), name);
  }
  uint64_t covered = 0;
  for (const auto &[offsets, name] : byOffsets) {
    auto [begin, end] = offsets;
    if (begin != covered || end < begin)
      fail("'{}' does not follow the tensor before it", name);
    if (end > data.view.size())
      fail("it is truncated inside '{}'", name);
    index.arrays.emplace(name, parseEntry(name, header.at(name), data.slice(begin, end - begin)));
    covered = end;
  }
  if (covered != data.view.size())
    fail("it has {} bytes after its last tensor", data.view.size() - covered);
  return index;
}

} // namespace loop::data
