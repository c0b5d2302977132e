// Named arrays, in any of the containers that hold them.
#pragma once

#include "runtime/data/StoredArray.h"

namespace loop::data {

StoredArray mapNpy(const std::filesystem::path &path);

/// Those of a .npz or safetensors file, whatever its name, of NAME.npy or of a folder of them.
/// Any other path has none.
NamedArrays findArrays(const std::filesystem::path &path);

} // namespace loop::data
