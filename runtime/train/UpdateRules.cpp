#include "runtime/train/UpdateRules.h"

#include "runtime/device/FullPrecision.h"
#include "runtime/exec/Threads.h"

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/_foreach_add.h>
#include <ATen/ops/_foreach_addcmul.h>
#include <ATen/ops/_foreach_lerp.h>
#include <ATen/ops/_foreach_mul.h>
#include <ATen/ops/_foreach_norm.h>
#include <ATen/ops/_foreach_sqrt.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/stack.h>

#include <cmath>

namespace loop::runtime {

static double keptShare(const Hyperparameters &with) { return 1 - with.rate * with.decay; }

void clipNorm(const TensorList &gradients, double limit) {
  const at::Tensor norm = at::linalg_vector_norm(at::stack(at::_foreach_norm(gradients)));
  at::_foreach_mul_(gradients, norm.add_(1e-6).reciprocal_().mul_(limit).clamp_max_(1));
}

void adamW(const TensorList &weights, const TensorList &gradients, const TensorList &means,
           const TensorList &meanSquares, const Hyperparameters &with, int64_t step) {
  const TensorList steps(weights.size(), weights[0].new_full({}, step));
  at::_fused_adamw_(weights, gradients, means, meanSquares, {}, steps, with.rate, with.beta1,
                    with.beta2, with.decay, with.epsilon, /*amsgrad=*/false, /*maximize=*/false);
}

void adamAtan2(const TensorList &weights, const TensorList &gradients, const TensorList &means,
               const TensorList &meanSquares, const Hyperparameters &with, int64_t step) {
  at::_foreach_lerp_(means, gradients, 1 - with.beta1);
  at::_foreach_mul_(meanSquares, with.beta2);
  at::_foreach_addcmul_(meanSquares, gradients, gradients, 1 - with.beta2);

  // Only the ratio of atan2's arguments counts, so the second takes both corrections.
  const double meanBias = 1 - std::pow(with.beta1, step),
               squareBias = 1 - std::pow(with.beta2, step);
  TensorList angles = at::_foreach_sqrt(meanSquares);
  at::_foreach_mul_(angles, (with.debiasStep ? 1 : meanBias) / std::sqrt(squareBias));
  for (size_t index = 0; index < angles.size(); ++index)
    angles[index] = means[index].atan2(angles[index]);
  at::_foreach_mul_(weights, keptShare(with));
  at::_foreach_add_(weights, angles, -with.rate * with.gain / (with.debiasStep ? meanBias : 1));
}

void signDescent(const at::Tensor &weights, const at::Tensor &gradient,
                 const Hyperparameters &with) {
  if (gradient.is_sparse()) {
    const at::Tensor ids = gradient.indices()[0].to(weights.device());
    const at::Tensor rows = weights.index_select(0, ids);
    signDescent(rows, gradient.values().to(weights.device()), with);
    weights.index_copy_(0, ids, rows);
    return;
  }
  const at::Tensor moved = weights.mul(keptShare(with)).sub_(gradient.sign(), with.rate);
  weights.copy_(moved.where(gradient.any(-1, true), weights));
}

at::Tensor muonDirections(const TensorList &gradients, const at::Tensor &momenta,
                          const Hyperparameters &with) {
  TensorList matrices;
  for (const at::Tensor &gradient : gradients)
    matrices.push_back(gradient.view(momenta.sizes().slice(1)));
  const at::Tensor directions = at::stack(matrices);
  directions.add_(momenta.mul_(with.momentum).add_(directions), with.momentum);
  return directions.div_(at::linalg_vector_norm(directions, 2, {1, 2}, true).add_(1e-7));
}

/// The products of two stacks of matrices. On a CPU, large ones go to oneDNN, which is as quick as
/// the BLAS on Intel's processors and twice as quick on AMD's.
static at::Tensor multiply(const at::Tensor &left, const at::Tensor &right) {
  constexpr int64_t largeSide = 96;
  if (!left.is_cpu() || !at::hasMKLDNN() || left.size(1) < largeSide)
    return left.bmm(right);
  static const c10::OperatorHandle linear =
      c10::Dispatcher::singleton().findSchemaOrThrow("mkldnn::_linear_pointwise", "");
  TensorList products;
  for (int64_t index = 0; index < left.size(0); ++index) {
    // Input, weight, bias, and then no activation.
    c10::Stack arguments = {
        left[index], right[index].t(), {}, "none", c10::List<std::optional<at::Scalar>>(), {}};
    linear.callBoxed(arguments);
    products.push_back(arguments.front().toTensor());
  }
  return products.size() == 1 ? products.front().unsqueeze(0) : at::stack(products);
}

/// Each Newton-Schulz step multiplies x by a polynomial in its Gram matrix. These are gathered into
/// one factor, so that the long side of x is touched only at the start and the end.
static at::Tensor newtonSchulz(const at::Tensor &x, int steps) {
  constexpr double a = 3.4445, b = -4.7750, c = 2.0315;
  at::Tensor gram = multiply(x, x.mT()), factor;
  for (int step = 1; step <= steps; ++step) {
    const at::Tensor polynomial = multiply(gram, gram.mT()).mul_(c).add_(gram, b);
    polynomial.diagonal(0, 1, 2).add_(a);
    factor = factor.defined() ? multiply(polynomial, factor) : polynomial;
    if (step < steps)
      gram = multiply(multiply(polynomial, gram), polynomial.mT());
  }
  return multiply(factor, x);
}

static void orthogonalizeStack(const at::Tensor &stack) {
  const FullPrecision fullPrecision;
  // The Gram matrix is taken on the shorter side.
  const at::Tensor wide = stack.size(1) > stack.size(2) ? stack.mT() : stack;
  at::Tensor x = wide.contiguous();
  // Gathering pays only for oblong matrices, and beyond three steps it would lose a digit.
  const int stride = wide.size(2) >= 2 * wide.size(1) ? 3 : 1;
  for (int left = 5; left > 0; left -= stride)
    x = newtonSchulz(x, std::min(left, stride));
  wide.copy_(x);
}

// A CPU deals the matrices out to its threads in turn, which is quicker than sharing each product.
// With too few matrices for that, it leaves the threading to LibTorch.
void orthogonalize(const TensorList &stacks) {
  int64_t onCpu = 0;
  for (const at::Tensor &stack : stacks)
    onCpu += stack.is_cpu() ? stack.size(0) : 0;
  const int64_t hands = onCpu >= threadCount() ? threadCount() : 1;
  parallelFor(hands, 1, [&](int64_t begin, int64_t end) {
    for (int64_t hand = begin; hand < end; ++hand) {
      int64_t first = hand;
      for (const at::Tensor &stack : stacks) {
        if (first < stack.size(0))
          orthogonalizeStack(stack.slice(0, first, std::nullopt, hands));
        first = (first + hands - stack.size(0) % hands) % hands;
      }
    }
  });
}

void muonDescent(const TensorList &weights, const at::Tensor &directions,
                 const Hyperparameters &with) {
  TensorList shaped;
  for (int64_t index = 0; index < std::ssize(weights); ++index)
    shaped.push_back(directions[index].view(weights[index].sizes()));
  const double aspect = static_cast<double>(directions.size(1)) / directions.size(2);
  at::_foreach_mul_(weights, keptShare(with));
  at::_foreach_add_(weights, shaped, -with.rate * std::sqrt(std::max(1.0, aspect)));
}

void normalizeRows(const at::Tensor &weights) {
  weights.div_(at::linalg_vector_norm(weights, 2, -1, true).clamp_min_(1e-8));
}

void updateAverages(const TensorList &averages, const TensorList &weights, double rate) {
  if (!averages.empty())
    at::_foreach_lerp_(averages, weights, 1 - rate);
}

} // namespace loop::runtime
