#include "runtime/model/Settings.h"

#include "runtime/support/Error.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace loop::runtime {

static bool isCount(std::string_view name) {
  return name == "cap" || name == "batch" || name == "steps" || name == "segment_length" ||
         name == "max_segments" || name == "gradient_length" || name == "restarts";
}

static bool isAveragingRate(std::string_view name) {
  return name == "ema" || name.ends_with(".beta1") || name.ends_with(".beta2") ||
         name.ends_with(".momentum");
}

Settings::Settings(std::map<std::string, double> values) : values_(std::move(values)) {
  constexpr int32_t maxCount = std::numeric_limits<int32_t>::max();
  constexpr double scheduleRounding = 1e-6; // One that decays to 0 may end just below it.
  for (const auto &[name, value] : values_) {
    if (!std::isfinite(value))
      fail("'{}' must be finite, not {}", name, value);
    const int least = name == "gradient_length" ? 0 : 1;
    if (isCount(name) && (value < least || value > maxCount || value != std::floor(value)))
      fail("'{}' must be a whole number from {} to {}, not {:g}", name, least, maxCount, value);
    if (name == "clip" && value < 0)
      fail("'clip' must be positive, or 0 for no clipping, not {:g}", value);
    if (name.ends_with(".lr") && value < -scheduleRounding)
      fail("'{}' must not be negative, but is {:g}", name, value);
    if (isAveragingRate(name) && (value < 0 || value >= 1))
      fail("'{}' must be at least 0 and below 1, not {:g}", name, value);
  }
}

double Settings::value(const std::string &name) const {
  auto found = values_.find(name);
  if (found == values_.end())
    fail("the program has no setting '{}'", name);
  return found->second;
}

double Settings::optimizerArgument(size_t optimizer, const std::string &name) const {
  return value(fmt::format("optimizer.{}.{}", optimizer, name));
}

int64_t Settings::tapeLength(std::optional<int64_t> limit) const {
  if (!limit && has("gradient_length"))
    limit = count("gradient_length");
  return std::min(count("segment_length"), limit.value_or(INT64_MAX));
}

} // namespace loop::runtime
