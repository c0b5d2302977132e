// Slots on a GPU, which go through the phases of a routine together.
#pragma once

#include "runtime/exec/KernelTimer.h"
#include "runtime/exec/Table.h"
#include "runtime/gpu/Commands.h"
#include "runtime/model/Model.h"

namespace loop::runtime {

/// A stretch of the way through a routine, in the order of its fields.
struct Passage {
  bool prepare = false;
  bool admit = false;
  int64_t steps = 0;
  bool readout = false;
  bool backward = false; ///< Every backward phase, from the seeds.

  auto operator<=>(const Passage &) const = default;
};

/// A parameter's place in a copy of a batch's shared gradients; null if no gradient reaches it.
float *gradientIn(const at::Tensor &sharedGradients, const Routine &routine,
                  const std::string &name);

/// Only `synchronize` and a download to the host wait for the device, and a capture.
class Batch final : public KernelTimer {
public:
  /// Keeps what backward needs for the last `tapeLength` steps.
  Batch(const Model &model, Mode mode, int64_t capacity, int64_t tapeLength = 0);

  static double bytesNeeded(const Model &model, Mode mode, int64_t capacity, int64_t tapeLength);
  /// The most slots that fit in the device's free memory with room to spare, and at least 1.
  static int64_t largestFitting(const Model &model, Mode mode, int64_t tapeLength);

  /// One that the routine must have.
  const Buffer &buffer(Role role, const std::string &name) const;
  int64_t capacity() const { return frame_.capacity; }
  int64_t width() const { return frame_.width; }
  /// Uses only the first slots. They must then enter again.
  void setWidth(int64_t width) { frame_.width = width; }
  /// The slots' current values of the buffer with that role and name, as [width, elements].
  at::Tensor view(const Buffer &like) const;

  /// Takes the model's parameters, and writes the options and counters. `enter` comes next.
  void bind(const Model &model, Bindings bindings);

  /// Readies the slots for admission, with a visit and a row of each table for each. A `fresh` slot
  /// starts from the program's initial state with any `states` put over it; the rest carry on.
  void enter(std::span<const Visit> visits, const std::vector<bool> &fresh, const Table &inputs,
             const Table &states);
  /// Clears the examples' gradients and writes the seeds.
  void seed(const ExampleGradients &gradients);
  /// Keeps the states of these slots only, moved to the front. They must then enter again.
  void compact(const std::vector<int64_t> &slots);

  /// As `replay` does, once a batch that is in full use has been bound twice to the same
  /// parameters: what it does will then be done again.
  void run(Passage passage);
  /// Runs a passage as a graph, which it captures the first time.
  void replay(Passage passage);
  void synchronize() { device_->synchronize(); }

  /// Columns match buffers by role and name. One that the routine never reads is left out.
  void upload(const Table &table);
  /// Fills each table from its first row on, with every slot or with the given ones.
  void download(std::span<Table *const> tables, const std::vector<int64_t> &slots = {});
  /// On the device, and valid until the next backward pass; null if no gradient reaches it.
  float *parameterGradient(const std::string &name) const;
  /// The floats that those lie among.
  at::Tensor sharedGradients() const;

  const std::vector<Kernel> &kernels() const override { return device_->target().kernels; }
  void startTiming() override { seconds_.assign(kernels().size(), 0); }
  bool isTiming() const { return !seconds_.empty(); }
  std::vector<double> kernelSeconds() const override { return seconds_; }

private:
  void allocate(Mode mode);
  void launch(Passage passage);
  DeviceFrame frameAt(int64_t position) const;
  Work resolve(Passage passage) const;
  void appendBackward(Work &work, int64_t lastPosition) const;
  void advance(Passage passage) { position_ += passage.admit + passage.steps; }

  at::Tensor toDevice(const at::Tensor &values) const;
  /// Makes the current state the one that admission reads.
  void rewind();
  void uploadVisits(std::span<const Visit> visits);

  std::shared_ptr<Device> device_;
  const Routine &routine_;
  Bindings bindings_;
  DeviceFrame frame_;
  std::vector<at::Tensor> states_, tapes_; ///< Rings, indexed by position, as in a CPU's slot.
  int64_t tapeLength_, position_ = 0;
  at::Tensor fresh_; ///< Bool [capacity, 1].
  /// By passage, position and width.
  std::map<std::tuple<Passage, int64_t, int64_t>, std::function<void()>> graphs_;
  bool recurring_ = false;
  std::vector<double> seconds_; ///< By kernel; empty unless timing.
};

} // namespace loop::runtime
