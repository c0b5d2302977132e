// Every other op on the simulated device is the CPU's, under a GPU's rule about mixing devices.
#include "test/simulator/Tensors.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <torch/library.h>

namespace simulator {
namespace {

/// Applies `change` to a tensor, or to each in a list.
c10::IValue mapTensors(const c10::IValue &value,
                       const std::function<at::Tensor(const at::Tensor &)> &change) {
  if (value.isTensor())
    return value.toTensor().defined() ? change(value.toTensor()) : value;
  if (!value.isList())
    return value;
  c10::impl::GenericList changed(value.toList().elementType());
  for (const c10::IValue &element : value.toListRef())
    changed.push_back(mapTensors(element, change));
  return changed;
}

void runOnHost(const c10::OperatorHandle &op, c10::Stack *stack) {
  const c10::FunctionSchema &schema = op.schema();
  const c10::Stack given = torch::jit::pop(*stack, schema.arguments().size());
  std::vector<std::pair<at::Tensor, at::Tensor>> twins;
  auto toHost = [&](const at::Tensor &tensor) {
    TORCH_CHECK(!tensor.is_cpu() || tensor.dim() == 0, schema.name(), " mixes two devices");
    if (tensor.is_cpu())
      return tensor;
    // An empty tensor may be one that the op will resize.
    const at::Tensor twin =
        tensor.numel() > 0 ? hostView(tensor) : at::empty(tensor.sizes(), tensor.scalar_type());
    return twins.emplace_back(tensor, twin).second;
  };
  c10::Stack values;
  for (const c10::IValue &argument : given)
    values.push_back(argument.isDevice() ? at::Device(at::kCPU) : mapTensors(argument, toHost));
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &values);

  for (const auto &[tensor, twin] : twins)
    if (tensor.sizes() != twin.sizes()) {
      const at::Tensor resized = deviceCopy(twin);
      tensor.unsafeGetTensorImpl()->set_storage_keep_dtype(resized.storage());
      tensor.unsafeGetTensorImpl()->set_sizes_and_strides(twin.sizes(), twin.strides(), 0);
    }
  for (const c10::IValue &result : values)
    stack->push_back(mapTensors(result, [&](const at::Tensor &tensor) {
      for (const auto &[argument, twin] : twins)
        if (twin.is_same(tensor))
          return argument;
      return deviceCopy(tensor);
    }));
}

TORCH_LIBRARY_IMPL(_, VE, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<runOnHost>());
}

} // namespace
} // namespace simulator
