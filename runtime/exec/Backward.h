// The backward pass of a segment over a batch, on the CPU.
#pragma once

#include "runtime/exec/Slot.h"

namespace loop::runtime {

class Backward {
public:
  /// Gives the slot that holds the forward pass of a row. It may run that pass there and then.
  using TapedSlot = std::function<Slot &(int64_t row, Worker &worker)>;

  explicit Backward(Executor &executor);

  /// Sums the parameters' gradients over the rows, in an order that only the thread count changes.
  void run(int64_t rows, const TapedSlot &tapedSlot, ExampleGradients &gradients);

  /// Valid until the next run; null for a parameter that no gradient reaches.
  float *parameterGradient(const std::string &name) const;

private:
  struct PerWorker {
    Adjoints adjoints;
    Arena sharedGradient;
    bool stale = false; ///< Whether `sharedGradient` is still from the last run.
  };

  std::span<float> sumOf(int worker, const Buffer &buffer) const;
  void clearSums(int worker);
  void sumSharedGradients(int workers);
  Frame summedFrame() const;

  Executor &executor_;
  std::vector<PerWorker> workers_;
  /// The gradients that examples add to. Only the first worker touches the memory of any other.
  std::vector<const Buffer *> sums_;
};

} // namespace loop::runtime
