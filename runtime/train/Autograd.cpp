#include "runtime/train/Autograd.h"

#include "runtime/support/Error.h"

#include <ATen/SavedTensorHooks.h>
#include <ATen/ops/full_like.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/csrc/autograd/graph_task.h>

namespace loop::runtime {

/// What a node is made from. Autograd takes it for an opaque argument with no gradient.
struct Recording : torch::CustomClassHolder {
  TensorList outputs;
  Pullback pullback;
};

struct LoopSegment : torch::autograd::Function<LoopSegment> {
  static TensorList forward(torch::autograd::AutogradContext *context, at::TensorList inputs,
                            const c10::intrusive_ptr<Recording> &recording) {
    context->set_materialize_grads(false);
    context->save_for_backward(inputs.vec());
    context->saved_data["recording"] = c10::IValue::make_capsule(recording);
    // The outputs will own the node, so the node must not own them.
    return std::move(recording->outputs);
  }

  static TensorList backward(torch::autograd::AutogradContext *context, const TensorList &seeds) {
    if (at::GradMode::is_enabled())
      fail("a segment has no second derivative, so its backward pass cannot create a graph");
    context->get_saved_variables(); // Throws if an input has changed, or the graph was freed.
    auto capsule = context->saved_data["recording"].toCapsule();
    // Autograd itself frees only saved tensors, and their hooks may copy or drop them.
    if (!torch::autograd::get_current_graph_task_keep_graph())
      context->saved_data.clear();
    TensorList gradients = static_cast<Recording &>(*capsule).pullback(seeds);
    gradients.emplace_back(); // For `recording`.
    return gradients;
  }
};

TensorList recordNode(const TensorList &inputs, const TensorList &outputs, Pullback pullback) {
  auto recording = c10::make_intrusive<Recording>();
  recording->outputs = outputs;
  recording->pullback = std::move(pullback);
  return LoopSegment::apply(at::TensorList(inputs), recording);
}

bool savedTensorsAreHooked() { return at::SavedTensorDefaultHooks::get_hooks().has_value(); }

TensorList differentiate(const at::Tensor &scalar, double scale, const TensorList &inputs) {
  return torch::autograd::grad({scalar}, inputs, {at::full_like(scalar, scale)});
}

} // namespace loop::runtime
