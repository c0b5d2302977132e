// The elementwise parts of an optimiser step, each as one pass over a parameter.
#pragma once

#include <cstdint>
#include <span>

namespace loop::runtime {

/// The arguments of one optimiser at one step. `rate` includes the schedule's factor.
struct Hyperparameters {
  double rate = 0, decay = 0;
  double momentum = 0;                      ///< Muon's.
  double beta1 = 0, beta2 = 0, epsilon = 0; ///< AdamW's.
};

/// `step` counts from 1.
void adamW(std::span<float> weights, std::span<const float> gradient, std::span<float> mean,
           std::span<float> meanSquare, const Hyperparameters &with, int64_t step);

/// Leaves a row alone, decay included, if its gradient is all zeros.
void signDescent(std::span<float> weights, std::span<const float> gradient, int64_t rowWidth,
                 const Hyperparameters &with);

/// Updates Muon's momentum, and writes the Nesterov direction, scaled to a Frobenius norm of 1.
void muonDirection(std::span<const float> gradient, std::span<float> momentum,
                   std::span<float> direction, const Hyperparameters &with);

/// Decays the weights, and moves them against `direction` by `gain` times the rate.
void descend(std::span<float> weights, std::span<const float> direction, double gain,
             const Hyperparameters &with);

/// A zero row stays zero.
void normalizeRows(std::span<float> weights, int64_t rowWidth);

/// average = rate * average + (1 - rate) * weights
void updateAverage(std::span<float> average, std::span<const float> weights, double rate);

} // namespace loop::runtime
