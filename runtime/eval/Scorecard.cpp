#include "runtime/eval/Scorecard.h"

#include <algorithm>
#include <cmath>

namespace loop::runtime {

void Share::add(std::optional<bool> hit) {
  trials += hit.has_value();
  hits += hit.value_or(false);
}

std::pair<double, double> Share::interval() const {
  constexpr double z = 1.959963984540054;
  const double n = static_cast<double>(trials), p = value(), widening = 1 + z * z / n;
  const double centre = (p + z * z / (2 * n)) / widening;
  const double radius = z * std::sqrt(p * (1 - p) / n + z * z / (4 * n * n)) / widening;
  return {hits == 0 ? 0 : centre - radius, hits == trials ? 1 : centre + radius};
}

void Scorecard::add(const Prediction &prediction) {
  ++examples;
  exact.add(prediction.exact);
  passed.add(prediction.passed ? prediction.passed : prediction.exact);
  valid.add(prediction.valid);
  ++statuses[prediction.status];
  ++iterations_[prediction.iterations];
  if (tally_)
    tally_->add(prediction.index, prediction.answer, prediction.confidence);
}

double Scorecard::meanIterations() const {
  int64_t total = 0;
  for (auto [iterations, count] : iterations_)
    total += iterations * count;
  return static_cast<double>(total) / static_cast<double>(examples);
}

double Scorecard::medianIterations() const {
  auto ranked = [&](int64_t rank) {
    auto entry = iterations_.begin();
    for (; rank >= entry->second; ++entry)
      rank -= entry->second;
    return static_cast<double>(entry->first);
  };
  return (ranked((examples - 1) / 2) + ranked(examples / 2)) / 2;
}

double Scorecard::merit() const {
  return (tally_ ? tally_->merit() : std::nullopt).value_or(exact.value());
}

} // namespace loop::runtime
