// One optimiser step over all of a model's parameters: clip, update, renormalise, average.
#pragma once

#include "runtime/model/Tensors.h"
#include "runtime/train/UpdateRules.h"

namespace loop::runtime {

class Optimizer {
public:
  /// If the setting `ema` is not 0, the average starts from the current parameters.
  explicit Optimizer(const Model &model);

  /// `gradients` has one for each parameter that has an optimiser. `step` counts from 1.
  void step(const Tensors &gradients, const Settings &settings, int64_t step);

  /// The last step's gradients, after clipping.
  Tensors gradients() const;
  /// The moving averages, for the parameters that have one.
  Tensors averages() const;
  /// The live moments, named "PARAMETER/MOMENT".
  Tensors moments() const;

private:
  struct Trained {
    const Parameter *parameter;
    at::Tensor leaf, weights; ///< The same memory, with autograd and without.
    at::Tensor gradient, average;
    at::Tensor mean, meanSquare; ///< Muon's momentum is its `mean`.
  };

  /// Parameters that are updated at once: those of one optimiser, and under Muon of one shape.
  struct Group {
    size_t optimizer;
    std::vector<size_t> members;
    at::Tensor momenta; ///< Muon's, as a stack of matrices.
  };

  void formGroups();
  void clip(double limit) const;
  /// That field of each member.
  TensorList collect(const Group &group, at::Tensor Trained::*field) const;
  /// One field of each parameter that has it, by name.
  Tensors named(at::Tensor Trained::*field, const std::string &suffix = "") const;

  const Plan &plan_;
  std::vector<Trained> trained_;
  std::vector<Group> groups_;
};

} // namespace loop::runtime
