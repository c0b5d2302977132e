// The safetensors format: the length of a JSON header, the header, then every tensor's bytes.
#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <map>
#include <string>

namespace loop::runtime {

struct TensorFile {
  std::map<std::string, at::Tensor> tensors;
  std::map<std::string, std::string> metadata;
};

/// Refuses a file unless its tensors cover the data exactly, with no gap or overlap, and match
/// its checksum if it has one.
TensorFile readSafetensors(const std::filesystem::path &path);

/// Writes atomically, with a checksum. The tensors are contiguous and on the CPU.
void writeSafetensors(const std::filesystem::path &path, const TensorFile &file);

} // namespace loop::runtime
