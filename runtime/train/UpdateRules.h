// The parts of an optimiser step, each as a few ATen ops over many parameters on any device.
#pragma once

#include "runtime/train/Autograd.h"

#include <cstdint>

namespace loop::runtime {

/// The arguments of one optimiser at one step. `rate` includes the schedule's factor.
struct Hyperparameters {
  double rate = 0, decay = 0;
  double momentum = 0;         ///< Muon's.
  double beta1 = 0, beta2 = 0; ///< Both Adams'.
  double epsilon = 0;          ///< AdamW's.
  double gain = 1;             ///< Adam-atan2's.
  bool debiasStep =
      false; ///< Whether that corrects the step for the mean's bias, and not the mean.
};

/// Scales the gradients down, in place, if their joint norm is above `limit`.
void clipNorm(const TensorList &gradients, double limit);

/// `step` counts from 1.
void adamW(const TensorList &weights, const TensorList &gradients, const TensorList &means,
           const TensorList &meanSquares, const Hyperparameters &with, int64_t step);

void adamAtan2(const TensorList &weights, const TensorList &gradients, const TensorList &means,
               const TensorList &meanSquares, const Hyperparameters &with, int64_t step);

/// Leaves a row alone, decay included, if its gradient is all zeros. That may be a sparse tensor of
/// rows on the CPU.
void signDescent(const at::Tensor &weights, const at::Tensor &gradient,
                 const Hyperparameters &with);

/// Updates a stack of Muon's momenta, and gives the Nesterov directions, each scaled to a Frobenius
/// norm of 1.
at::Tensor muonDirections(const TensorList &gradients, const at::Tensor &momenta,
                          const Hyperparameters &with);

/// Five Newton-Schulz steps, in place, that take each matrix's singular values close to 1.
void orthogonalize(const TensorList &stacks);

/// Decays the weights, and moves each against its matrix in a stack of orthogonalised directions.
void muonDescent(const TensorList &weights, const at::Tensor &directions,
                 const Hyperparameters &with);

/// A zero row stays zero.
void normalizeRows(const at::Tensor &weights);

/// average = rate * average + (1 - rate) * weights
void updateAverages(const TensorList &averages, const TensorList &weights, double rate);

} // namespace loop::runtime
