// Runs a grid one warp at a time. Each thread of a kernel that shuffles is a fiber, and the fibers
// of a warp take turns from one shuffle to the next.
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <ucontext.h>

struct Kernel {
  const char *name;
  void (*enter)(void **arguments);
  int64_t shuffles;
};

/// Ends with a null name.
extern "C" const Kernel simulated_kernels[];

namespace {

constexpr int warpSize = 32;

struct Lane {
  ucontext_t context;
  bool running;
  /// By the parity of the shuffle: a lane may offer its next value before its partner has read
  /// this.
  std::array<float, 2> offers;
  int shuffles;
  std::array<char, 1 << 20> stack;
};

std::array<Lane, warpSize> lanes;
ucontext_t scheduler;
const Kernel *kernel;
void **kernelArguments;
int thread, block, slot;

void require(bool condition, const char *fault) {
  if (condition)
    return;
  std::fprintf(stderr, "simulator: %s\n", fault);
  std::abort();
}

void runLane() {
  kernel->enter(kernelArguments);
  lanes[thread % warpSize].running = false;
}

void runWarp(int firstThread) {
  if (!kernel->shuffles) {
    for (thread = firstThread; thread < firstThread + warpSize; ++thread)
      kernel->enter(kernelArguments);
    return;
  }
  for (Lane &lane : lanes) {
    getcontext(&lane.context);
    lane.context.uc_stack = {lane.stack.data(), 0, lane.stack.size()};
    lane.context.uc_link = &scheduler;
    makecontext(&lane.context, runLane, 0);
    lane.running = true;
    lane.shuffles = 0;
  }
  for (bool any = true; any;) {
    any = false;
    for (thread = firstThread; thread < firstThread + warpSize; ++thread)
      if (Lane &lane = lanes[thread % warpSize]; lane.running) {
        any = true;
        swapcontext(&scheduler, &lane.context);
      }
  }
}

} // namespace

extern "C" {

int simulated_tid_x() { return thread; }
int simulated_ctaid_x() { return block; }
int simulated_ctaid_y() { return slot; }

float simulated_butterfly(uint32_t members, float value, int distance, int /*clamp*/) {
  int own = thread % warpSize, other = own ^ distance;
  require((members >> own & 1) && (members >> other & 1), "a shuffle's mask leaves out a lane");
  int turn = lanes[own].shuffles++;
  lanes[own].offers[turn % 2] = value;
  swapcontext(&lanes[own].context, &scheduler);
  require(lanes[other].shuffles > turn, "a lane did not reach its partner's shuffle");
  return lanes[other].offers[turn % 2];
}

/// `arguments` point to each argument's value. One call at a time.
void loop_simulate(const char *name, int64_t blocks, int64_t slots, int64_t threads,
                   void **arguments) {
  for (kernel = simulated_kernels; kernel->name && kernel->name != std::string_view(name);)
    ++kernel;
  require(kernel->name, "no kernel has that name");
  require(threads % warpSize == 0 && threads <= 1024 && slots <= 65535, "CUDA refuses this grid");
  kernelArguments = arguments;
  for (slot = 0; slot < slots; ++slot)
    for (block = 0; block < blocks; ++block)
      for (int first = 0; first < threads; first += warpSize)
        runWarp(first);
}
}
