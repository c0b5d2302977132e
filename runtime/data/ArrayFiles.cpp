#include "runtime/data/ArrayFiles.h"

#include "runtime/data/Npy.h"
#include "runtime/data/SafetensorsIndex.h"
#include "runtime/support/Error.h"

namespace loop::data {
namespace fs = std::filesystem;

static NamedArrays arraysOfFolder(const fs::path &folder) {
  NamedArrays arrays;
  for (const fs::path &file : fs::directory_iterator(folder))
    if (file.extension() == ".npy" && !file.filename().string().starts_with('.'))
      arrays[file.stem().string()] = [file] { return mapNpy(file); };
  return arrays;
}

static NamedArrays arraysOfSafetensors(const SharedBytes &file, const std::string &name) {
  NamedArrays arrays;
  try {
    for (const auto &named : indexSafetensors(file).arrays)
      arrays[named.first] = [array = named.second] { return array; };
  } catch (const std::exception &error) {
    runtime::fail("{} is not a valid safetensors file: {}", name, error.what());
  }
  return arrays;
}

StoredArray mapNpy(const fs::path &path) { return parseNpy(mapFile(path), path.string()); }

NamedArrays findArrays(const fs::path &path) {
  if (fs::is_directory(path))
    return arraysOfFolder(path);
  if (!fs::is_regular_file(path))
    return {};
  const SharedBytes file = mapFile(path);
  if (file.view.starts_with(zipMagic))
    return indexNpz(file, path.string());
  if (resemblesSafetensors(file.view))
    return arraysOfSafetensors(file, path.string());
  if (file.view.starts_with(npyMagic))
    return {{path.stem().string(), [path] { return mapNpy(path); }}};
  return {};
}

} // namespace loop::data
