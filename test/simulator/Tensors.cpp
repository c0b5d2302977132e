// Allocation, views and copies: what a back end must have of its own.
#include "test/simulator/Tensors.h"

#include "test/simulator/Address.h"

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/view_native.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>
#include <torch/library.h>

#include <atomic>
#include <cstring>
#include <mutex>

namespace simulator {
namespace {

/// New memory is all NaNs.
struct Allocator final : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    void *memory = std::memset(c10::alloc_cpu(bytes + 1), 0xFF, bytes);
    return {flip(memory), memory, c10::free_cpu, c10::Device(c10::DeviceType::VE, 0)};
  }
  void copy_data(void *to, const void *from, size_t bytes) const override {
    std::memcpy(flip(to), flip(from), bytes);
  }
} allocator;

C10_REGISTER_GUARD_IMPL(VE, c10::impl::NoOpDeviceGuardImpl<c10::DeviceType::VE>);

constexpr c10::DispatchKeySet keys(c10::DispatchKey::VE);

at::Tensor empty(at::IntArrayRef shape, std::optional<at::ScalarType> type,
                 std::optional<at::Layout>, std::optional<at::Device>, std::optional<bool>,
                 std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(shape, &allocator, keys, c10::dtype_or_default(type), format);
}

at::Tensor emptyStrided(at::IntArrayRef shape, at::IntArrayRef strides,
                        std::optional<at::ScalarType> type, std::optional<at::Layout> = {},
                        std::optional<at::Device> = {}, std::optional<bool> = {}) {
  return at::detail::empty_strided_generic(shape, strides, &allocator, keys,
                                           c10::dtype_or_default(type));
}

thread_local bool capturing = false;
std::atomic<int64_t> waits, graphRuns;
std::mutex mutex;
/// Copies to the host that were not waited for, as (to, from). They arrive as late as they may.
std::vector<std::pair<at::Tensor, at::Tensor>> arriving;

void wait() {
  TORCH_CHECK(!capturing, "a graph cannot wait for the device");
  ++waits;
  const std::lock_guard lock(mutex);
  for (const auto &[to, from] : std::exchange(arriving, {}))
    to.copy_(from);
}

at::Tensor &copy(at::Tensor &to, const at::Tensor &from, bool nonBlocking) {
  TORCH_CHECK(!capturing || to.device() == from.device(), "a graph cannot use the host's memory");
  if (!to.is_cpu()) {
    hostView(to).copy_(from.is_cpu() ? from : hostView(from));
  } else if (nonBlocking) {
    const std::lock_guard lock(mutex);
    arriving.emplace_back(to.fill_(1), hostView(from).clone());
  } else {
    wait();
    to.copy_(hostView(from));
  }
  return to;
}

at::Scalar item(const at::Tensor &tensor) {
  wait();
  return hostView(tensor).item();
}

at::Tensor pin(const at::Tensor &tensor, std::optional<at::Device>) { return tensor.clone(); }

TORCH_LIBRARY_IMPL(aten, VE, library) {
  library.impl("empty.memory_format", empty);
  library.impl("empty_strided", emptyStrided);
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("view", at::native::view);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  library.impl("copy_", copy);
  library.impl("_local_scalar_dense", item);
}

TORCH_LIBRARY_IMPL(aten, CPU, library) {
  if (!at::hasCUDA())
    library.impl("_pin_memory", pin);
}

} // namespace

at::Tensor hostView(const at::Tensor &onDevice) {
  void *address = onDevice.numel() == 0 ? nullptr : flip(onDevice.const_data_ptr());
  return at::from_blob(
      address, onDevice.sizes(), onDevice.strides(), [storage = onDevice.storage()](void *) {},
      at::dtype(onDevice.scalar_type()));
}

at::Tensor deviceCopy(const at::Tensor &onHost) {
  at::Tensor onDevice = emptyStrided(onHost.sizes(), onHost.strides(), onHost.scalar_type());
  hostView(onDevice).copy_(onHost);
  return onDevice;
}

} // namespace simulator

extern "C" void loop_simulate_wait() { simulator::wait(); }
extern "C" void loop_simulate_capture(bool capturing) {
  simulator::capturing = capturing;
  simulator::graphRuns += capturing;
}
extern "C" int64_t simulated_waits() { return simulator::waits; }
extern "C" int64_t simulated_graph_runs() { return simulator::graphRuns; }
