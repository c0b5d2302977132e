// The scalars through which a program steers the runtime: caps, batch size, rates.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace loop::runtime {

class Settings {
public:
  /// Refuses values that make no sense, such as a count that is not a positive integer.
  explicit Settings(std::map<std::string, double> values);

  const std::map<std::string, double> &all() const { return values_; }
  double value(const std::string &name) const;
  int64_t count(const std::string &name) const { return static_cast<int64_t>(value(name)); }
  double optimizerArgument(size_t optimizer, const std::string &name) const;

private:
  std::map<std::string, double> values_;
};

} // namespace loop::runtime
