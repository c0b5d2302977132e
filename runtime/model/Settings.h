// The scalars through which a program steers the runtime: caps, batch size, rates.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace loop::runtime {

class Settings {
public:
  /// Refuses values that make no sense, such as a count that is not a positive integer.
  explicit Settings(std::map<std::string, double> values);

  const std::map<std::string, double> &all() const { return values_; }
  double value(const std::string &name) const;
  bool has(const std::string &name) const { return values_.contains(name); }
  int64_t count(const std::string &name) const { return static_cast<int64_t>(value(name)); }
  double optimizerArgument(size_t optimizer, const std::string &name) const;
  /// How many iterations at the end of a segment have a gradient, if the caller or the program
  /// limits that.
  int64_t tapeLength(std::optional<int64_t> limit = {}) const;
  int64_t restarts() const { return has("restarts") ? count("restarts") : 1; }

private:
  std::map<std::string, double> values_;
};

} // namespace loop::runtime
