// A library with values for its parameters, options and settings.
#pragma once

#include "runtime/device/Placement.h"
#include "runtime/exec/Bindings.h"
#include "runtime/model/Settings.h"

#include <c10/core/Device.h>

#include <set>

namespace at {
class Tensor;
} // namespace at

namespace loop::runtime {

class Spares;

using Tensors = std::map<std::string, at::Tensor>;
using Assignments = std::vector<std::pair<std::string, double>>;

class Model {
public:
  /// Loads a library and draws its initial parameters. Each assignment is as for `set`, and
  /// options have their new values by the time that the parameters are drawn.
  explicit Model(const std::filesystem::path &library, uint64_t seed = 0,
                 const Assignments &assignments = {}, const Placement &placement = {});
  /// A copy shares the parameters' memory.
  Model(const Model &other);
  Model &operator=(const Model &) = delete;
  ~Model();

  /// A copy with its own parameters, which lie on `device`, and its own seed for later draws.
  Model with(std::vector<at::Tensor> parameters, std::shared_ptr<Device> device,
             uint64_t seed) const;

  const std::shared_ptr<const Library> &library() const { return library_; }
  const Plan &plan() const { return library_->plan(); }
  /// The GPU that it runs on, or null for the CPU.
  const std::shared_ptr<Device> &device() const { return device_; }
  c10::Device location() const;
  Spares &spares() const { return *spares_; }
  /// Such as "cpu" or "cuda:0".
  std::string deviceName() const;
  Precision precision() const;
  uint64_t seed() const { return bindings_.seed; }
  const std::map<std::string, double> &options() const { return bindings_.options; }
  /// The options that have been set, even to their defaults.
  const std::set<std::string> &assignedOptions() const { return assignedOptions_; }

  /// Autograd leaves on the model's device, in the plan's order.
  const std::vector<at::Tensor> &parameters() const { return parameters_; }
  Tensors namedParameters() const;
  void setParameter(const std::string &name, const at::Tensor &value);

  /// Sets an option, or else overrides a setting, or else sets a scalar parameter.
  void set(const std::string &name, double value);
  Settings settings(int64_t step = 1) const;

  /// Replaces a draw by `values`: one set for all examples, or a set for each in turn.
  void supplyDraw(const std::string &name, std::vector<float> values);
  void clearDraws() { bindings_.draws.clear(); }

  /// What a routine needs at an optimiser step. Inference, at step 0, comes after the last.
  Bindings bindings(int64_t step = 0) const;

private:
  bool isOptionOrSetting(const std::string &name) const;
  void setOptionOrSetting(const std::string &name, double value);
  Bindings bindingsAt(int64_t step, int64_t steps) const;
  std::map<std::string, double> computeSettings(int64_t step, int64_t steps) const;
  int64_t totalSteps() const;

  std::shared_ptr<const Library> library_;
  std::shared_ptr<Device> device_;
  std::shared_ptr<Spares> spares_;
  std::vector<at::Tensor> parameters_;
  Bindings bindings_;
  std::map<std::string, double> overrides_;
  std::set<std::string> assignedOptions_;
};

} // namespace loop::runtime
