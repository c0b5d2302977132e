// NumPy's files: .npy for one array, and .npz for a ZIP archive of them.
#pragma once

#include "runtime/data/StoredArray.h"

namespace loop::data {

constexpr std::string_view npyMagic = "\x93NUMPY", zipMagic = "PK\x03\x04";

/// The array stays in `file`. Throws std::runtime_error, worded "NAME: cause".
StoredArray parseNpy(const SharedBytes &file, const std::string &name);

/// A stored array stays in `file`, and a deflated one is inflated into memory when it is opened.
NamedArrays indexNpz(const SharedBytes &file, const std::string &name);

} // namespace loop::data
