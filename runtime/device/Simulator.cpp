// The device on which tests run the GPU path. Its kernels and its tensors come from test/simulator.
#include "runtime/device/Device.h"
#include "runtime/device/Devices.h"
#include "runtime/exec/Memory.h"

#include <ATen/ops/_scaled_dot_product_flash_attention_for_cpu.h>
#include <ATen/ops/_scaled_dot_product_flash_attention_for_cpu_backward.h>
#include <c10/util/ScopeExit.h>

#include <dlfcn.h>

#include <chrono>

namespace loop::runtime {
namespace {

/// What a GPU's fused attention asks of its operands, and a CPU's does not.
void requireReadable(at::TensorList operands) {
  TORCH_INTERNAL_ASSERT(operands[0].size(3) % attentionAlignment == 0);
  for (const at::Tensor &operand : operands) {
    if (!operand.defined())
      continue;
    TORCH_INTERNAL_ASSERT(operand.dtype() == operands[0].dtype() && operand.stride(3) == 1 &&
                          reinterpret_cast<uintptr_t>(operand.data_ptr()) % 16 == 0);
    for (int64_t stride : operand.strides().slice(0, 3))
      TORCH_INTERNAL_ASSERT(stride % attentionAlignment == 0);
  }
}

class Simulator final : public Device {
public:
  Simulator(const std::shared_ptr<const Library> &library, Precision precision,
            const std::filesystem::path &path)
      : Device(library, precision, c10::Device(c10::DeviceType::VE, 0)),
        handle_(dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL)) {}

  std::string name() const override { return "simulator"; }
  int64_t freeBytes() override { return hostMemoryBytes(); }
  void synchronize() override { wait_(); }

  void launch(const Kernel &kernel, int64_t slots, void **arguments) override {
    simulate_(kernel.name.c_str(), kernel.blocks, slots, kernel.threads, arguments);
  }

  std::function<void()> runAndCapture(Work work) override {
    auto graph = [capture = capture_, work = std::move(work)] {
      capture(true);
      const auto finish = c10::make_scope_exit([&] { capture(false); });
      runAll(work);
    };
    graph();
    return graph;
  }

  std::vector<double> runAndTime(const Work &work) override {
    using Clock = std::chrono::steady_clock;
    std::vector<double> seconds;
    for (const Launch &launch : work) {
      const Clock::time_point start = Clock::now();
      launch.run();
      seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
    }
    return seconds;
  }

  void addWideProduct(at::Tensor sum, const at::Tensor &left, const at::Tensor &right) override {
    sum.add_(left.to(at::kFloat).matmul(right.to(at::kFloat)));
  }

  Attended attend(const Attention &in) override {
    requireReadable({in.query, in.key, in.value, in.bias});
    auto [output, logSum] = at::_scaled_dot_product_flash_attention_for_cpu(
        in.query, in.key, in.value, 0, false, in.optionalBias(), in.scale);
    return {output, logSum};
  }

  AttentionGradients attendBackward(const Attention &in, const Attended &attended,
                                    const at::Tensor &outputGradient) override {
    requireReadable({in.query, in.key, in.value, in.bias, attended.output, outputGradient});
    TORCH_INTERNAL_ASSERT(attended.output.transpose(1, 2).is_contiguous() &&
                          outputGradient.transpose(1, 2).is_contiguous());
    auto [query, key, value] = at::_scaled_dot_product_flash_attention_for_cpu_backward(
        outputGradient, in.query, in.key, in.value, attended.output, attended.logSum, 0, false,
        in.optionalBias(), in.scale);
    return {query, key, value};
  }

private:
  template <typename Function>
  Function *find(const char *name) const {
    void *address = handle_ ? dlsym(handle_, name) : nullptr;
    if (!address)
      fail("cannot load the simulator: {}", dlerror());
    return reinterpret_cast<Function *>(address);
  }

  using Simulate = void(const char *kernel, int64_t blocks, int64_t slots, int64_t threads,
                        void **arguments);

  void *handle_; ///< Never closed, as tensors may outlive the device.
  Simulate *simulate_ = find<Simulate>("loop_simulate");
  void (*wait_)() = find<void()>("loop_simulate_wait");
  void (*capture_)(bool) = find<void(bool)>("loop_simulate_capture");
};

} // namespace

std::shared_ptr<Device> openSimulator(const std::shared_ptr<const Library> &library,
                                      Precision precision, const std::filesystem::path &path) {
  return std::make_shared<Simulator>(library, precision, path);
}

} // namespace loop::runtime
