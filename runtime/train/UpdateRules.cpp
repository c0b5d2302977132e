#include "runtime/train/UpdateRules.h"

#include "runtime/device/FullPrecision.h"
#include "runtime/exec/Threads.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/_foreach_add.h>
#include <ATen/ops/_foreach_lerp.h>
#include <ATen/ops/_foreach_mul.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/baddbmm.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/stack.h>

#include <cmath>

namespace loop::runtime {

static double keptShare(const Hyperparameters &with) { return 1 - with.rate * with.decay; }

void adamW(const TensorList &weights, const TensorList &gradients, const TensorList &means,
           const TensorList &meanSquares, const Hyperparameters &with, int64_t step) {
  const TensorList steps(weights.size(), weights[0].new_full({}, step));
  at::_fused_adamw_(weights, gradients, means, meanSquares, {}, steps, with.rate, with.beta1,
                    with.beta2, with.decay, with.epsilon, /*amsgrad=*/false, /*maximize=*/false);
}

void signDescent(const at::Tensor &weights, const at::Tensor &gradient,
                 const Hyperparameters &with) {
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

static void orthogonalizeStack(const at::Tensor &stack) {
  constexpr double a = 3.4445, b = -4.7750, c = 2.0315;
  const FullPrecision fullPrecision;
  // The Gram matrix is taken on the shorter side.
  const bool tall = stack.size(1) > stack.size(2);
  at::Tensor x = stack;
  for (int step = 0; step < 5; ++step) {
    at::Tensor gram = tall ? x.mT().bmm(x) : x.bmm(x.mT());
    at::Tensor polynomial = at::baddbmm(gram, gram, gram, b, c);
    x = tall ? at::baddbmm(x, x, polynomial, a) : at::baddbmm(x, polynomial, x, a);
  }
  stack.copy_(x);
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
