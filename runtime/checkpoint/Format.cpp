#include "runtime/checkpoint/Format.h"

#include "runtime/support/Error.h"

namespace loop::runtime {
namespace fs = std::filesystem;

constexpr const char *formatVersion = "1";

std::map<std::string, std::string> metadataFor(const Model &model, const Recipe &recipe) {
  std::map<std::string, std::string> metadata{{formatKey, formatVersion},
                                              {compilerKey, model.plan().compiler}};
  for (const auto &[name, value] : recipe)
    metadata[recipePrefix + name] = value;
  for (const std::string &name : model.assignedOptions())
    metadata[assignedPrefix + name] = fmt::to_string(model.options().at(name));
  return metadata;
}

void checkFormat(const fs::path &path, const TensorFile &file) {
  auto format = file.metadata.find(formatKey);
  if (format == file.metadata.end())
    fail("{} is not a checkpoint that loop wrote", path.string());
  if (format->second != formatVersion)
    fail("{} has checkpoint format {}, and this runtime reads format {}", path.string(),
         format->second, formatVersion);
}

} // namespace loop::runtime
