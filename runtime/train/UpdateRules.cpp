#include "runtime/train/UpdateRules.h"

#include <algorithm>
#include <cmath>

namespace loop::runtime {

static float keptShare(const Hyperparameters &with) {
  return static_cast<float>(1 - with.rate * with.decay);
}

static float norm(std::span<const float> values) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < values.size(); ++i)
    sum += static_cast<double>(values[i]) * values[i];
  return static_cast<float>(std::sqrt(sum));
}

static void scale(std::span<float> values, float factor) {
#pragma omp simd
  for (size_t i = 0; i < values.size(); ++i)
    values[i] *= factor;
}

/// x = a * x + b * y
static void blend(std::span<float> x, float a, std::span<const float> y, float b) {
#pragma omp simd
  for (size_t i = 0; i < x.size(); ++i)
    x[i] = a * x[i] + b * y[i];
}

void adamW(std::span<float> weights, std::span<const float> gradient, std::span<float> mean,
           std::span<float> meanSquare, const Hyperparameters &with, int64_t step) {
  const float beta1 = with.beta1, beta2 = with.beta2, epsilon = with.epsilon;
  const float kept = keptShare(with);
  const float stride = with.rate / (1 - std::pow(with.beta1, step));
  const float unbias = 1 / std::sqrt(1 - std::pow(with.beta2, step));
#pragma omp simd
  for (size_t i = 0; i < weights.size(); ++i) {
    mean[i] = beta1 * mean[i] + (1 - beta1) * gradient[i];
    meanSquare[i] = beta2 * meanSquare[i] + (1 - beta2) * gradient[i] * gradient[i];
    weights[i] =
        kept * weights[i] - stride * mean[i] / (std::sqrt(meanSquare[i]) * unbias + epsilon);
  }
}

void signDescent(std::span<float> weights, std::span<const float> gradient, int64_t rowWidth,
                 const Hyperparameters &with) {
  const float kept = keptShare(with), rate = with.rate;
  for (size_t row = 0; row < weights.size(); row += rowWidth) {
    if (std::ranges::all_of(gradient.subspan(row, rowWidth), [](float g) { return g == 0; }))
      continue;
    for (size_t i = row; i < row + rowWidth; ++i)
      weights[i] = kept * weights[i] - rate * ((gradient[i] > 0) - (gradient[i] < 0));
  }
}

void muonDirection(std::span<const float> gradient, std::span<float> momentum,
                   std::span<float> direction, const Hyperparameters &with) {
  const float beta = with.momentum;
#pragma omp simd
  for (size_t i = 0; i < gradient.size(); ++i) {
    momentum[i] = beta * momentum[i] + gradient[i];
    direction[i] = gradient[i] + beta * momentum[i];
  }
  scale(direction, 1 / (norm(direction) + 1e-7f));
}

void descend(std::span<float> weights, std::span<const float> direction, double gain,
             const Hyperparameters &with) {
  blend(weights, keptShare(with), direction, static_cast<float>(-with.rate * gain));
}

void normalizeRows(std::span<float> weights, int64_t rowWidth) {
  for (size_t first = 0; first < weights.size(); first += rowWidth) {
    std::span<float> row = weights.subspan(first, rowWidth);
    scale(row, 1 / std::max(norm(row), 1e-8f));
  }
}

void updateAverage(std::span<float> average, std::span<const float> weights, double rate) {
  blend(average, static_cast<float>(rate), weights, static_cast<float>(1 - rate));
}

} // namespace loop::runtime
