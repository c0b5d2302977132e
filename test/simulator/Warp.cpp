// Runs a grid one block at a time. Each thread of a kernel that waits for others is a fiber. Those
// of a warp take turns from one shuffle to the next, and a warp runs on until it meets a barrier,
// so that one that is missing shows.
#include "test/simulator/Address.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <span>
#include <string_view>
#include <ucontext.h>
#include <vector>

struct Kernel {
  const char *name;
  void (*enter)(void **arguments);
  int64_t buffers, waits;
};

/// Ends with a null name.
extern "C" const Kernel simulated_kernels[];

namespace {

constexpr int warpSize = 32, maxThreads = 256;

enum class State : uint8_t { Running, AtBarrier, Done };

struct Fiber {
  ucontext_t context;
  State state;
  /// By the parity of the shuffle: a lane may offer its next value before its partner has read
  /// this.
  std::array<float, 2> offers;
  int shuffles;
  std::array<char, 1 << 20> stack;
};

std::array<Fiber, maxThreads> fibers;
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

void runFiber() {
  kernel->enter(kernelArguments);
  fibers[thread].state = State::Done;
}

void restart(Fiber &fiber) {
  getcontext(&fiber.context);
  fiber.context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
  fiber.context.uc_link = &scheduler;
  makecontext(&fiber.context, runFiber, 0);
  fiber.shuffles = 0;
}

void yield() { swapcontext(&fibers[thread].context, &scheduler); }

void runWarp(int firstThread) {
  for (bool any = true; any;) {
    any = false;
    for (thread = firstThread; thread < firstThread + warpSize; ++thread)
      if (fibers[thread].state == State::Running) {
        any = true;
        swapcontext(&scheduler, &fibers[thread].context);
      }
  }
}

void runBlock(int threads) {
  if (!kernel->waits) {
    for (thread = 0; thread < threads; ++thread)
      kernel->enter(kernelArguments);
    return;
  }
  const std::span<Fiber> used(fibers.data(), threads);
  std::ranges::for_each(used, restart);
  do {
    for (Fiber &fiber : used)
      fiber.state = State::Running;
    for (int first = 0; first < threads; first += warpSize)
      runWarp(first);
    require(std::ranges::count(used, used[0].state, &Fiber::state) == threads,
            "a thread did not reach its block's barrier");
  } while (used[0].state == State::AtBarrier);
}

} // namespace

extern "C" {

int simulated_tid_x() { return thread; }
int simulated_ctaid_x() { return block; }
int simulated_ctaid_y() { return slot; }

float simulated_butterfly(uint32_t members, float value, int distance, int /*clamp*/) {
  require(members == UINT32_MAX, "a shuffle's mask leaves out a lane");
  Fiber &own = fibers[thread];
  int turn = own.shuffles++;
  own.offers[turn % 2] = value;
  yield();
  for (int lane = 0; lane < warpSize; ++lane)
    require(fibers[thread ^ lane].shuffles > turn, "a lane did not reach its warp's shuffle");
  return fibers[thread ^ distance].offers[turn % 2];
}

void simulated_barrier(int /*number*/) {
  fibers[thread].state = State::AtBarrier;
  yield();
}

/// `arguments` point to each argument's value.
void loop_simulate(const char *name, int64_t blocks, int64_t slots, int64_t threads,
                   void **arguments) {
  static std::mutex stream;
  const std::lock_guard oneAtATime(stream);
  for (kernel = simulated_kernels; kernel->name && kernel->name != std::string_view(name);)
    ++kernel;
  require(kernel->name, "no kernel has that name");
  require(threads % warpSize == 0 && threads <= maxThreads && slots <= 65535,
          "CUDA refuses this grid, or limits its registers");
  // Each buffer is an address and a stride.
  std::vector<void *> addresses(kernel->buffers), translated;
  for (void *&address : addresses) {
    void *given = *static_cast<void **>(arguments[translated.size()]);
    require(simulator::isOnDevice(given), "a kernel was given the host's memory");
    address = simulator::flip(given);
    translated.insert(translated.end(), {&address, arguments[translated.size() + 1]});
  }
  kernelArguments = translated.data();
  for (slot = 0; slot < slots; ++slot)
    for (block = 0; block < blocks; ++block)
      runBlock(static_cast<int>(threads));
}
}
