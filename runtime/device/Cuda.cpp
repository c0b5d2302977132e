// An NVIDIA GPU, through LibTorch's streams, allocator and graphs.
#include "runtime/device/Device.h"
#include "runtime/device/Devices.h"

#include <ATen/Context.h>
#include <ATen/cuda/CUDAGraph.h>
#include <ATen/ops/_scaled_dot_product_efficient_attention.h>
#include <ATen/ops/_scaled_dot_product_efficient_attention_backward.h>
#include <ATen/ops/_scaled_dot_product_flash_attention.h>
#include <ATen/ops/_scaled_dot_product_flash_attention_backward.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/bmm.h>
#include <ATen/ops/constant_pad_nd.h>
#include <c10/cuda/CUDAEvent.h>
#include <c10/util/ScopeExit.h>

#include <cuda.h>

#include <mutex>

namespace loop::runtime {
namespace {

/// The driver's functions, found through the CUDA runtime so that nothing links libcuda.
struct Driver {
  template <typename Function>
  static Function *find(const char *name) {
    constexpr unsigned cuda12 = 12000;
    void *address = nullptr;
    C10_CUDA_CHECK(
        cudaGetDriverEntryPointByVersion(name, &address, cuda12, cudaEnableLegacyStream, nullptr));
    if (!address)
      fail("the NVIDIA driver has no {}; update it", name);
    return reinterpret_cast<Function *>(address);
  }

  decltype(&cuGetErrorString) getErrorString = find<decltype(cuGetErrorString)>("cuGetErrorString");
  decltype(&cuModuleLoadDataEx) load = find<decltype(cuModuleLoadDataEx)>("cuModuleLoadDataEx");
  decltype(&cuModuleUnload) unload = find<decltype(cuModuleUnload)>("cuModuleUnload");
  decltype(&cuModuleGetFunction) getFunction =
      find<decltype(cuModuleGetFunction)>("cuModuleGetFunction");
  decltype(&cuLaunchKernel) launch = find<decltype(cuLaunchKernel)>("cuLaunchKernel");

  void check(CUresult result, std::string_view action, std::string_view subject) const {
    if (result == CUDA_SUCCESS)
      return;
    const char *reason = nullptr;
    getErrorString(result, &reason);
    fail("the GPU cannot {} {}: {}", action, subject, reason ? reason : "unknown error");
  }
};

/// Makes a device current. A guard alone leaves a new thread without the context that the driver's
/// functions need.
class CurrentDevice {
public:
  explicit CurrentDevice(c10::Device device) : guard_(device) {
    C10_CUDA_CHECK(cudaSetDevice(device.index()));
  }

private:
  c10::cuda::CUDAGuard guard_;
};

/// A stream that no other graph has. LibTorch keeps cuBLAS's workspace by stream, and may free it
/// with any graph that was captured there. Its allocator remembers streams, so none is destroyed.
class CaptureStream {
public:
  CaptureStream() : device_(c10::cuda::current_device()) {
    std::lock_guard lock(mutex_);
    if (auto spare = spares_.extract(device_))
      stream_ = spare.mapped();
    else
      C10_CUDA_CHECK(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
  }
  CaptureStream(const CaptureStream &) = delete;
  CaptureStream &operator=(const CaptureStream &) = delete;
  ~CaptureStream() {
    std::lock_guard lock(mutex_);
    spares_.emplace(device_, stream_);
  }

  c10::cuda::CUDAStream get() const { return c10::cuda::getStreamFromExternal(stream_, device_); }

private:
  static inline std::mutex mutex_;
  static inline std::multimap<c10::DeviceIndex, cudaStream_t> spares_;

  c10::DeviceIndex device_;
  cudaStream_t stream_ = nullptr;
};

int64_t unreservedBytes() {
  size_t free = 0, total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  return static_cast<int64_t>(free);
}

/// Of LibTorch's allocator, on the current device.
struct AllocatorBytes {
  int64_t cached, everAllocated;

  static AllocatorBytes now() {
    constexpr auto all = static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE);
    const auto stats = c10::cuda::CUDACachingAllocator::getDeviceStats(c10::cuda::current_device());
    return {stats.reserved_bytes[all].current - stats.allocated_bytes[all].current,
            stats.allocated_bytes[all].allocated};
  }
};

/// Waiting for the whole device breaks any thread's capture, and all captures share the state of
/// LibTorch's generator.
std::mutex capturing;

class Graph {
public:
  /// The first run is also the warm-up, in which libraries make their handles and workspaces.
  explicit Graph(Work work) : work_(std::move(work)) {
    const std::lock_guard lock(capturing);
    c10::cuda::device_synchronize();
    c10::cuda::CUDAStreamGuard onSideStream(stream_.get());
    const int64_t before = AllocatorBytes::now().everAllocated;
    {
      auto finish = c10::make_scope_exit([] { C10_CUDA_CHECK_WARN(cudaDeviceSynchronize()); });
      runAll(work_);
    }
    // The graph's own pool cannot use the allocator's cache, and a capture cannot empty it. The
    // margin is for the allocator's rounding and for the graph itself.
    constexpr int64_t margin = int64_t{512} << 20;
    if (unreservedBytes() < AllocatorBytes::now().everAllocated - before + margin)
      c10::cuda::CUDACachingAllocator::emptyCache();
    graph_.emplace().capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
    try {
      runAll(work_);
    } catch (...) {
      abandonCapture();
      throw;
    }
    graph_->capture_end();
  }

  /// A replay may still be using the graph's pool. Nothing else could, so it goes back to CUDA.
  ~Graph() {
    const std::lock_guard lock(capturing);
    c10::cuda::CUDAGuard guard(stream_.get().device());
    if (cudaDeviceSynchronize() != cudaSuccess)
      return;
    const c10::MempoolId_t pool = graph_->pool();
    graph_.reset();
    c10::cuda::CUDACachingAllocator::emptyCache(pool);
  }

  void replay() { graph_->replay(); }

private:
  void abandonCapture() {
    try {
      graph_->capture_end();
    } catch (const std::exception &) {
      // The error that broke the capture is the one to report.
    }
  }

  Work work_;
  CaptureStream stream_;
  std::optional<at::cuda::CUDAGraph> graph_;
};

/// The memory-efficient kernel takes the rest.
bool suitsFlash(const Attention &in) {
  return in.query.scalar_type() == at::kBFloat16 && !in.bias.defined() && in.query.size(3) <= 128;
}

class Cuda final : public Device {
public:
  /// `location` is the current device.
  Cuda(const std::shared_ptr<const Library> &library, Precision precision, c10::Device location)
      : Device(library, precision, location) {
    std::array<char, 4096> log{};
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log.data(), reinterpret_cast<void *>(log.size() - 1)};
    const CUresult result =
        driver_.load(&module_, library->ptx(precision), std::size(options), options, values);
    if (log[0] && result != CUDA_SUCCESS)
      fail("the NVIDIA driver cannot compile the library's PTX; a newer one may\n{}", log.data());
    driver_.check(result, "load", "the library's kernels");
  }

  ~Cuda() override {
    const std::lock_guard lock(capturing);
    c10::cuda::CUDAGuard guard(location());
    if (cudaDeviceSynchronize() == cudaSuccess)
      driver_.unload(module_);
  }

  std::string name() const override { return location().str(); }

  int64_t freeBytes() override {
    CurrentDevice current(location());
    // LibTorch gives up what it has cached when an allocation needs it.
    return unreservedBytes() + AllocatorBytes::now().cached;
  }

  void synchronize() override { stream().synchronize(); }

  void launch(const Kernel &kernel, int64_t slots, void **arguments) override {
    CurrentDevice current(location());
    CUfunction function = nullptr;
    driver_.check(driver_.getFunction(&function, module_, kernel.name.c_str()), "find",
                  kernel.name);
    driver_.check(driver_.launch(function, kernel.blocks, slots, 1, kernel.threads, 1, 1, 0,
                                 stream().stream(), arguments, nullptr),
                  "launch", kernel.name);
  }

  std::function<void()> runAndCapture(Work work) override {
    CurrentDevice current(location());
    return [graph = std::make_shared<Graph>(std::move(work))] { graph->replay(); };
  }

  std::vector<double> runAndTime(const Work &work) override {
    std::vector<c10::cuda::CUDAEvent> events;
    events.reserve(work.size() + 1);
    events.emplace_back(cudaEventDefault).record(stream());
    for (const Launch &launch : work) {
      launch.run();
      events.emplace_back(cudaEventDefault).record(stream());
    }
    synchronize();
    std::vector<double> seconds(work.size());
    for (size_t index = 0; index < work.size(); ++index)
      seconds[index] = events[index].elapsed_time(events[index + 1]) / 1000.0;
    return seconds;
  }

  void addWideProduct(at::Tensor sum, const at::Tensor &left, const at::Tensor &right) override {
    if (sum.dim() == 2)
      at::addmm_out(sum, sum, left, right, at::kFloat);
    else
      sum.add_(at::bmm(left, right, at::kFloat));
  }

  Attended attend(const Attention &in) override {
    if (suitsFlash(in)) {
      auto results = at::_scaled_dot_product_flash_attention(in.query, in.key, in.value, 0, false,
                                                             false, in.scale);
      return {std::get<0>(results), std::get<1>(results)};
    }
    auto results = at::_scaled_dot_product_efficient_attention(
        in.query, in.key, in.value, in.optionalBias(), true, 0, false, in.scale);
    return {std::get<0>(results), std::get<1>(results).narrow(2, 0, in.query.size(2))};
  }

  /// Without dropout, neither kernel reads its random state.
  AttentionGradients attendBackward(const Attention &in, const Attended &attended,
                                    const at::Tensor &outputGradient) override {
    const int64_t tokens = in.query.size(2);
    if (suitsFlash(in)) {
      auto [query, key, value] = at::_scaled_dot_product_flash_attention_backward(
          outputGradient, in.query, in.key, in.value, attended.output, attended.logSum, {}, {},
          tokens, in.key.size(2), 0, false, in.query.new_empty({2}, at::kUInt64),
          in.query.new_empty({}, at::kUInt64), in.scale);
      return {query, key, value};
    }
    // This kernel reads the logs in whole blocks, which its forward pass pads with infinity.
    constexpr int64_t block = 32;
    const at::Tensor logSum =
        at::constant_pad_nd(attended.logSum, {0, (block - tokens % block) % block},
                            std::numeric_limits<double>::infinity());
    const at::Tensor unread = in.query.new_empty({}, at::kLong);
    auto gradients = at::_scaled_dot_product_efficient_attention_backward(
        outputGradient, in.query, in.key, in.value, in.bias, attended.output, logSum, unread,
        unread, 0, {true, true, true, false}, false, in.scale);
    return {std::get<0>(gradients), std::get<1>(gradients), std::get<2>(gradients)};
  }

private:
  c10::cuda::CUDAStream stream() const {
    return c10::cuda::getCurrentCUDAStream(location().index());
  }

  Driver driver_;
  CUmodule module_ = nullptr;
};

/// The number of GPUs, or an error that says why there is none.
int requireGpus() {
  int driver = 0, count = 0;
  // LibTorch's check of a result itself throws where there is no driver.
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
    fail("no NVIDIA driver was found; install one, or use --device cpu");
  const cudaError_t error = cudaGetDeviceCount(&count);
  cudaGetLastError();
  if (error == cudaErrorInsufficientDriver)
    fail("the NVIDIA driver runs CUDA {}, and this LibTorch needs CUDA {}; update the driver, or "
         "use --device cpu",
         driver / 1000, CUDART_VERSION / 1000);
  if (error != cudaSuccess)
    fail("no GPU can be used ({}); check nvidia-smi and CUDA_VISIBLE_DEVICES, or use --device cpu",
         cudaGetErrorString(error));
  return count;
}

} // namespace

bool hasCudaDevice() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  cudaGetLastError();
  // A GPU whose driver is too old or broken counts, so that opening it says what is wrong.
  int driver = 0;
  return cudaDriverGetVersion(&driver) == cudaSuccess && driver != 0 &&
         error != cudaErrorNoDevice && error != cudaErrorStubLibrary;
}

std::shared_ptr<Device> openCuda(const std::shared_ptr<const Library> &library, Precision precision,
                                 int index) {
  if (const int count = requireGpus(); index >= count)
    fail("there is no cuda:{}; the last GPU is cuda:{}", index, count - 1);
  cudaDeviceProp properties{};
  C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, index));
  if (properties.major < 8)
    fail("cuda:{} ({}) is sm_{}{}, and loop needs sm_80 or newer; use another GPU, or --device cpu",
         index, properties.name, properties.major, properties.minor);
  at::globalContext().lazyInitDevice(at::kCUDA);
  const c10::Device location(at::kCUDA, static_cast<c10::DeviceIndex>(index));
  CurrentDevice current(location);
  return std::make_shared<Cuda>(library, precision, location);
}

} // namespace loop::runtime
