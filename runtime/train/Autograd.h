// The one door to LibTorch's autograd, whose headers are slow to compile.
#pragma once

#include <functional>
#include <vector>

namespace at {
class Tensor;
} // namespace at

namespace loop::runtime {

using TensorList = std::vector<at::Tensor>;

/// From the gradients of a node's outputs to those of its inputs. An undefined tensor is zero.
using Pullback = std::function<TensorList(const TensorList &)>;

/// Makes one autograd node from `inputs` to `outputs`, which were computed from them already, and
/// gives the outputs with that history. The node owns `pullback` until a backward pass that does
/// not retain the graph, and refuses to run it once an input has been changed in place.
TensorList recordNode(const TensorList &inputs, const TensorList &outputs, Pullback pullback);

/// Whether the caller is checkpointing or offloading what autograd saves, which a tape would evade.
bool savedTensorsAreHooked();

/// The gradient of a scalar, times `scale`, with respect to each of `inputs`.
TensorList differentiate(const at::Tensor &scalar, double scale, const TensorList &inputs);

} // namespace loop::runtime
