// Makes a routine's results the outputs of one autograd node.
#pragma once

#include "runtime/exec/BackwardPass.h"
#include "runtime/model/Tensors.h"
#include "runtime/train/Autograd.h"

namespace loop::runtime {

/// A new tensor for each parameter: the gradient that `find` gives on its device, times `scale`. It
/// is undefined for a table that is trained row by row.
TensorList copyGradients(const Plan &plan, const TensorList &parameters,
                         const std::function<float *(const std::string &)> &find, double scale);

/// Lets gradients flow from the loss and the readouts to the parameters and the float inputs, by
/// `pass`. `table` holds the `inputs` that the routine of `mode` reads.
void attachNode(TensorResults &results, const Model &model, Mode mode, const Tensors &inputs,
                const Table &table, const std::shared_ptr<BackwardPass> &pass);

} // namespace loop::runtime
