// One optimiser step over all of a model's parameters: update, renormalise, average.
#pragma once

#include "runtime/model/Tensors.h"
#include "runtime/train/UpdateRules.h"

namespace loop::runtime {

class Optimizer {
public:
  /// If the setting `ema` is not 0, the average starts from the current parameters.
  explicit Optimizer(const Model &model);

  /// The parameters that have an optimiser, in the plan's order.
  std::vector<at::Tensor> parameters() const;

  /// `gradients` are for `parameters()`. `step` counts from 1.
  void step(const std::vector<at::Tensor> &gradients, const Settings &settings, int64_t step);

  /// The last step's gradients.
  Tensors gradients() const;
  /// The moving averages, for the parameters that have one.
  Tensors averages() const;
  /// The live moments, named "PARAMETER/MOMENT".
  Tensors moments() const;

private:
  struct Trained {
    const Parameter *parameter;
    OptimizerKind kind;
    at::Tensor weights, gradient, average;
    at::Tensor mean, meanSquare; ///< Muon's momentum is its `mean`.
    at::Tensor direction;        ///< Muon's: a matrix in one of the stacks.
  };

  void stackMuonMatrices();
  void forEachParameter(const std::function<void(Trained &)> &update);

  const Plan &plan_;
  std::vector<Trained> trained_;
  std::vector<at::Tensor> stacks_; ///< Muon's directions, one tensor for each shape.
};

} // namespace loop::runtime
