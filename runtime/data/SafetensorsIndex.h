// Where the arrays of a safetensors file lie: after the length of a JSON header, and the header.
#pragma once

#include "runtime/data/StoredArray.h"

namespace loop::data {

constexpr const char *safetensorsMetadataKey = "__metadata__";

struct SafetensorsIndex {
  std::map<std::string, StoredArray> arrays;
  std::map<std::string, std::string> metadata;
};

/// Whether a file starts as one does, which no text can.
bool resemblesSafetensors(std::string_view file);

/// Throws, with a cause that does not name the file, unless the arrays cover the data exactly.
SafetensorsIndex indexSafetensors(const SharedBytes &file);

} // namespace loop::data
