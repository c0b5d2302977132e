#include "runtime/model/Model.h"

#include "runtime/device/Device.h"
#include "runtime/exec/Executor.h"
#include "runtime/gpu/Spares.h"
#include "runtime/model/Tensors.h"
#include "runtime/support/Error.h"

#include <ATen/ops/zeros.h>

#include <cmath>

namespace loop::runtime {

Model::Model(const std::filesystem::path &library, uint64_t seed, const Assignments &assignments,
             const Placement &placement)
    : library_(std::make_shared<Library>(library)), device_(openDevice(placement, library_)),
      spares_(std::make_shared<Spares>()) {
  bindings_.seed = seed;
  bindings_.options = plan().options;
  for (const Parameter &parameter : plan().parameters)
    parameters_.push_back(at::zeros(parameter.shape, at::kFloat));

  for (const auto &[name, value] : assignments)
    if (isOptionOrSetting(name))
      setOptionOrSetting(name, value);
  Executor(library_, plan().initialize).prepare(bindingsAt(0, totalSteps()));
  for (size_t index = 0; index < parameters_.size(); ++index)
    parameters_[index] =
        parameters_[index].to(location()).requires_grad_(plan().parameters[index].trainable);
  for (const auto &[name, value] : assignments)
    if (!isOptionOrSetting(name))
      set(name, value);
}

Model::Model(const Model &other) = default;
Model::~Model() = default;

Model Model::with(std::vector<at::Tensor> parameters, std::shared_ptr<Device> device,
                  uint64_t seed) const {
  if (parameters.size() != parameters_.size())
    fail("the program has {} parameters, not {}", parameters_.size(), parameters.size());
  Model copy(*this);
  copy.parameters_ = std::move(parameters);
  copy.device_ = std::move(device);
  copy.bindings_.seed = seed;
  return copy;
}

c10::Device Model::location() const { return device_ ? device_->location() : at::kCPU; }

std::string Model::deviceName() const { return device_ ? device_->name() : "cpu"; }

Precision Model::precision() const { return device_ ? device_->precision() : Precision::F32; }

Tensors Model::namedParameters() const {
  Tensors named;
  for (size_t index = 0; index < parameters_.size(); ++index)
    named[plan().parameters[index].name] = parameters_[index];
  return named;
}

void Model::setParameter(const std::string &name, const at::Tensor &value) {
  const Parameter *parameter = findNamed(plan().parameters, name);
  if (!parameter)
    fail("the program has no parameter '{}'; it has: {}", name,
         fmt::join(namesOf(plan().parameters), ", "));
  if (value.sizes() != parameter->shape)
    fail("parameter '{}' has the shape {} in the program, but {} in the weights", name,
         parameter->shape, value.sizes().vec());
  parameters_[parameter - plan().parameters.data()].detach().copy_(value.detach());
}

bool Model::isOptionOrSetting(const std::string &name) const {
  return options().contains(name) || plan().settings.find(Role::Setting, name);
}

static void checkFinite(const std::string &name, double value) {
  if (!std::isfinite(static_cast<float>(value)))
    fail("'{}' must be finite as an f32, not {}", name, value);
}

void Model::setOptionOrSetting(const std::string &name, double value) {
  checkFinite(name, value);
  std::map<std::string, double> &values = options().contains(name) ? bindings_.options : overrides_;
  std::map<std::string, double> before = values;
  values[name] = value;
  try {
    settings();
  } catch (...) {
    values = before;
    throw;
  }
  if (options().contains(name))
    assignedOptions_.insert(name);
}

void Model::set(const std::string &name, double value) {
  if (isOptionOrSetting(name))
    return setOptionOrSetting(name, value);
  std::vector<std::string> options, scalars;
  for (const auto &option : plan().options)
    options.push_back(option.first);
  for (const Parameter &parameter : plan().parameters) {
    if (parameter.elements() != 1)
      continue;
    if (parameter.name == name) {
      checkFinite(name, value);
      return setParameter(name, at::zeros(parameter.shape, at::kFloat).fill_(value));
    }
    scalars.push_back(parameter.name);
  }
  if (plan().sizes.contains(name))
    fail("'{0}' is fixed at compile time; change it with: loopc -D {0}={1}", name, value);
  fail("cannot set '{}', which is none of these\n  options: {}\n  settings: {}\n"
       "  scalar parameters: {}",
       name, fmt::join(options, ", "),
       fmt::join(namesOf(plan().settings.withRole(Role::Setting)), ", "), fmt::join(scalars, ", "));
}

std::map<std::string, double> Model::computeSettings(int64_t step, int64_t steps) const {
  Executor executor(library_, plan().settings);
  executor.prepare(bindingsAt(step, steps));
  std::map<std::string, double> values = overrides_;
  for (const Buffer &buffer : plan().settings.buffers)
    if (buffer.role == Role::Setting)
      values.emplace(buffer.name, executor.sharedFrame().read(buffer));
  return values;
}

int64_t Model::totalSteps() const {
  if (!plan().train)
    return 1;
  // The other settings may depend on this one, so they mean nothing yet.
  return Settings({{"steps", computeSettings(1, 1)["steps"]}}).count("steps");
}

Settings Model::settings(int64_t step) const {
  return Settings(computeSettings(step, totalSteps()));
}

void Model::supplyDraw(const std::string &name, std::vector<float> values) {
  std::map<std::string, Shape> draws = plan().solve.draws();
  if (plan().train)
    draws.merge(plan().train->draws());
  auto found = draws.find(name);
  if (found == draws.end())
    fail("the program has no draw '{}'; it has: {}", name, draws);
  int64_t elements = Array{name, found->second}.elements();
  if (values.empty() || std::ssize(values) % elements != 0)
    fail("draw '{}' has the shape {}, which {} numbers do not fill", name, found->second,
         values.size());
  bindings_.draws[name] = std::make_shared<const std::vector<float>>(std::move(values));
}

Bindings Model::bindings(int64_t step) const {
  for (size_t index = 0; index < parameters_.size(); ++index) {
    // Python can put other data behind a leaf.
    const at::Tensor &tensor = parameters_[index];
    const Parameter &parameter = plan().parameters[index];
    if (tensor.device() != location() || tensor.scalar_type() != at::kFloat ||
        !tensor.is_contiguous() || tensor.sizes() != parameter.shape ||
        reinterpret_cast<uintptr_t>(tensor.data_ptr()) % LOOP_ALIGNMENT != 0)
      fail("parameter '{}' must stay a dense, aligned f32 tensor of shape {} on {}", parameter.name,
           parameter.shape, location().str());
  }
  int64_t steps = totalSteps();
  return bindingsAt(step == 0 ? steps : step, steps);
}

Bindings Model::bindingsAt(int64_t step, int64_t steps) const {
  Bindings bindings = bindings_;
  bindings.step = step;
  bindings.steps = steps;
  for (const at::Tensor &tensor : parameters_)
    bindings.parameters.emplace_back(tensor.data_ptr(), [storage = tensor.storage()](void *) {});
  return bindings;
}

} // namespace loop::runtime
