// What an autograd node needs of the work that it stands for.
#pragma once

#include "runtime/exec/Table.h"

namespace loop::runtime {

class BackwardPass {
public:
  virtual ~BackwardPass() = default;

  /// Runs every backward phase.
  virtual void backward(ExampleGradients &gradients) = 0;
  /// On the model's device, from the last backward pass; null if no gradient reaches it.
  virtual float *parameterGradient(const std::string &name) const = 0;
};

} // namespace loop::runtime
