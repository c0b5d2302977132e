// All that differs between a GPU and its stand-in in tests. The rest is written on ATen's ops.
#pragma once

#include "runtime/plan/Library.h"
#include "runtime/support/Error.h"

#include <ATen/core/Tensor.h>

#include <functional>

namespace loop::runtime {

/// A command with its memory resolved, which it keeps alive. It never waits for the device.
struct Launch {
  std::function<void()> run;
  std::optional<size_t> kernel; ///< An index into the target's kernels, unless it is the runtime's.
};
using Work = std::vector<Launch>;

/// Fused attention needs every row to be dense and to start at a multiple of this many elements.
/// So must a head's width be.
constexpr int64_t attentionAlignment = 8;

struct Attention {
  at::Tensor query, key, value; ///< Each [slots, heads, tokens, width].
  double scale = 1;
  at::Tensor bias = {}; ///< Optional: [slots, heads, queries, keys], added to the scaled scores.

  std::optional<at::Tensor> optionalBias() const {
    return bias.defined() ? std::optional(bias) : std::nullopt;
  }
};

struct Attended {
  at::Tensor output; ///< Shaped like the query.
  at::Tensor logSum; ///< Of each softmax: f32 [slots, heads, tokens].
};

/// Of the query, the key and the value.
using AttentionGradients = std::array<at::Tensor, 3>;

/// A device with one target of one library loaded. Work goes to LibTorch's current stream.
class Device {
public:
  Device(std::shared_ptr<const Library> library, Precision precision, c10::Device location)
      : library_(std::move(library)), precision_(precision), location_(location) {
    if (!library_->plan().gpuTargets.contains(precision))
      fail("the library has no {} code for a GPU; compile it again", toString(precision));
  }
  Device(const Device &) = delete;
  Device &operator=(const Device &) = delete;
  virtual ~Device() = default;

  const Target &target() const { return library_->plan().gpuTargets.at(precision_); }
  Precision precision() const { return precision_; }
  /// Where its tensors are.
  c10::Device location() const { return location_; }

  virtual std::string name() const = 0;
  /// How much more could be allocated.
  virtual int64_t freeBytes() = 0;
  virtual void synchronize() = 0;

  /// Starts a generated kernel. `arguments` points to each argument's value.
  virtual void launch(const Kernel &kernel, int64_t slots, void **arguments) = 0;
  /// Does the work once, and gives a graph: a function that does it again on the same memory.
  virtual std::function<void()> runAndCapture(Work work) = 0;
  /// Does the work, and gives the seconds that each launch took.
  virtual std::vector<double> runAndTime(const Work &work) = 0;

  /// Adds the product of two bf16 matrices, or of two stacks of them, to an f32 `sum`.
  virtual void addWideProduct(at::Tensor sum, const at::Tensor &left, const at::Tensor &right) = 0;

  /// Fused attention. A query whose bias is all minus infinity gives zeros and a finite log. The
  /// output and its gradient are dense as [slots, tokens, heads, width].
  virtual Attended attend(const Attention &operands) = 0;
  virtual AttentionGradients attendBackward(const Attention &operands, const Attended &attended,
                                            const at::Tensor &outputGradient) = 0;

private:
  std::shared_ptr<const Library> library_;
  Precision precision_;
  c10::Device location_;
};

inline void runAll(const Work &work) {
  for (const Launch &launch : work)
    launch.run();
}

} // namespace loop::runtime
