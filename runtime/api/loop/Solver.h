// loop's C++ interface: a compiled solver, on LibTorch tensors. docs/cpp.md is the guide.
#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace loop {

/// By name. Inputs, states and results have a first axis for the examples.
using Tensors = std::map<std::string, at::Tensor>;

struct Result {
  Tensors readouts; ///< Gradients flow from these, and from `loss`, to parameters and float inputs.
  Tensors metrics;
  Tensors states;  ///< Constants. Empty after `solve`.
  at::Tensor loss; ///< Each example's. Defined only in training, and if the targets were given.
  at::Tensor iterations; ///< Each example's count.
  at::Tensor status;     ///< Each example's index into `Solver::statuses`.
};

struct CallOptions {
  /// Whether to run the program as it trains, if it has a `train` block. `solve` never does.
  bool training = false;
  uint64_t seed = 0;         ///< With an example's row, it gives the example's random numbers.
  int64_t optimizerStep = 1; ///< What the program reads as `step`.
  /// Any that replace the program's first states. They get no gradient.
  Tensors states = {};
  /// Only so many last iterations have a gradient. By default all do, or in training those that the
  /// program says.
  std::optional<int64_t> gradientLength = {};
  /// For the parameters' values, in the order of `Solver::parameters`, if not the solver's own.
  std::vector<at::Tensor> parameters = {};
  /// What to `set`, in place of all that the solver has been given.
  std::optional<std::map<std::string, double>> settings = {};
  /// On a GPU, whether matmuls and attention are bf16.
  bool bf16 = false;
  /// Called on the caller's thread several times a second. It may throw to stop the work.
  std::function<void()> heartbeat = {};
};

/// Examples that are iterated by hand, with halting off. It keeps no tape: a backward pass does the
/// iterations again.
class Run {
public:
  /// Refuses to go on if a parameter has been changed in place.
  void step(int64_t iterations = 1);
  /// The readouts as they now stand. A status is that of the last iteration's halts, or "running".
  Result read();

private:
  friend class Solver;
  struct Impl;
  Run() = default;
  std::shared_ptr<Impl> impl_;
};

/// A copy is the same solver. It runs where its parameters are, and its results are there too.
/// Errors are std::runtime_error.
class Solver {
public:
  struct Parameter {
    std::string name;
    at::Tensor value; ///< A leaf that requires a gradient, unless it is a buffer.
    bool trainable;   ///< False for a buffer.
    bool unit;        ///< Whether its rows are to be normalised after each optimiser step.
  };

  /// Each with its shape for one example.
  using Shapes = std::map<std::string, std::vector<int64_t>>;
  struct Signature {
    Shapes inputs, readouts, metrics, states;
    /// The targets that may be left out, at the price of the loss and the metrics.
    std::vector<std::string> onlyScored;
  };

  /// Loads a library, with parameters drawn from `seed`.
  explicit Solver(const std::filesystem::path &library, uint64_t seed = 0);

  const std::string &name() const;
  std::vector<Parameter> parameters() const;
  Signature signature(bool training = false) const;
  /// "running", "capped", "non-finite", then the program's own halts.
  std::vector<std::string> statuses() const;
  /// Whether the program has a `train` block.
  bool trains() const;

  /// The options, and the settings such as `cap`.
  std::map<std::string, double> settings() const;
  /// Sets either.
  void set(const std::string &name, double value);
  /// The options that `set` or `loadWeights` has given a value.
  std::map<std::string, double> assignedOptions() const;
  /// From a run's folder or a safetensors file, as `loop eval --weights` does. Gives its notes.
  std::vector<std::string> loadWeights(const std::filesystem::path &path);
  /// A file for `loadWeights` and for `loop --weights`. `parameters` is as in CallOptions.
  void saveWeights(const std::filesystem::path &path,
                   const std::vector<at::Tensor> &parameters = {}) const;
  /// Moves the parameters, which are new leaves afterwards.
  void to(c10::Device device);
  /// Divides each row of a `unit` parameter by its norm.
  static void normalize(const at::Tensor &parameter);

  /// For loop's own tests: sends later calls down the GPU path, under a warp simulator.
  void simulateGpu(const std::filesystem::path &simulator);

  /// Iterates each example until it halts.
  Result solve(const Tensors &inputs, const CallOptions &options = {}) const;
  Run init(const Tensors &inputs, const CallOptions &options = {}) const;
  /// One training segment, which keeps its tape unless saved tensors are hooked.
  Result segment(const Tensors &inputs, const CallOptions &options = {}) const;

private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

} // namespace loop
