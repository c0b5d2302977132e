#include "runtime/api/Call.h"
#include "runtime/checkpoint/Weights.h"
#include "runtime/solve/Solve.h"
#include "runtime/support/Error.h"
#include "runtime/train/Autograd.h"
#include "runtime/train/Segment.h"
#include "runtime/train/UpdateRules.h"

#include <c10/core/GradMode.h>

namespace loop {
using namespace runtime;

struct Solver::Impl {
  explicit Impl(const Model &model)
      : unassigned(model), model(model), parameters(model.parameters()) {}

  const Model unassigned; ///< With the program's own options and settings.
  Model model;            ///< On the CPU, whatever the parameters are.
  std::vector<at::Tensor> parameters;
  std::optional<std::filesystem::path> simulator;
  std::map<std::pair<std::string, bool>, std::shared_ptr<Device>> devices;
  std::mutex mutex;

  /// The model as it is now, for one call.
  Model bind(const Tensors &inputs, const CallOptions &options);
};

/// The same values as the kernels need them, with a gradient that leads back.
static at::Tensor denseFloats(const at::Tensor &parameter) {
  const at::Tensor dense = parameter.to(at::kFloat).contiguous();
  return reinterpret_cast<uintptr_t>(dense.data_ptr()) % LOOP_ALIGNMENT == 0 ? dense
                                                                             : dense.clone();
}

static void assign(Model &model, const std::string &name, double value) {
  if (findNamed(model.plan().parameters, name))
    fail("'{}' is a parameter, so change its tensor", name);
  model.set(name, value);
}

Model Solver::Impl::bind(const Tensors &inputs, const CallOptions &options) {
  const std::lock_guard lock(mutex);
  std::vector<at::Tensor> values = options.parameters.empty() ? parameters : options.parameters;
  const c10::Device location = !values.empty()   ? values.front().device()
                               : !inputs.empty() ? inputs.begin()->second.device()
                                                 : at::kCPU;
  const bool bf16 = options.bf16 && (simulator || !location.is_cpu());
  std::shared_ptr<Device> &device = devices[{location.str(), bf16}];
  if (!device)
    device = openDevice({location.str(), bf16 ? "bf16" : "f32", simulator}, model.library());
  std::ranges::transform(values, values.begin(), denseFloats);
  Model bound =
      (options.settings ? unassigned : model).with(std::move(values), device, options.seed);
  if (options.settings)
    for (const auto &[name, value] : *options.settings)
      assign(bound, name, value);
  return bound;
}

Solver::Solver(const std::filesystem::path &library, uint64_t seed)
    : impl_(std::make_shared<Impl>(Model(library, seed))) {}

void Solver::simulateGpu(const std::filesystem::path &simulator) {
  impl_->simulator = simulator;
  impl_->devices.clear();
}

const std::string &Solver::name() const { return impl_->model.plan().solver; }
std::vector<std::string> Solver::statuses() const { return statusesOf(impl_->model.plan()); }
bool Solver::trains() const { return impl_->model.plan().train.has_value(); }

std::vector<Solver::Parameter> Solver::parameters() const {
  std::vector<Parameter> named;
  for (const runtime::Parameter &parameter : impl_->model.plan().parameters)
    named.push_back(
        {parameter.name, impl_->parameters[named.size()], parameter.trainable, parameter.unit});
  return named;
}

Solver::Signature Solver::signature(bool training) const {
  const Plan &plan = impl_->model.plan();
  const Routine &routine = training && trains() ? *plan.train : plan.solve;
  auto shapesOf = [&](Role role) {
    Shapes shapes;
    for (const Buffer &buffer : routine.withRole(role))
      shapes[buffer.name] = buffer.shape;
    return shapes;
  };
  Signature signature{shapesOf(Role::Input),
                      shapesOf(Role::Readout),
                      shapesOf(Role::Metric),
                      shapesOf(Role::State),
                      {}};
  for (const Input &input : plan.inputs)
    if (input.onlyScored && input.limit != 1 && signature.inputs.contains(input.name))
      signature.onlyScored.push_back(input.name);
  return signature;
}

std::map<std::string, double> Solver::settings() const {
  const std::lock_guard lock(impl_->mutex);
  std::map<std::string, double> values = impl_->model.settings().all();
  for (const auto &[name, value] : impl_->model.options())
    values.emplace(name, value);
  return values;
}

void Solver::set(const std::string &name, double value) {
  const std::lock_guard lock(impl_->mutex);
  assign(impl_->model, name, value);
}

std::map<std::string, double> Solver::assignedOptions() const {
  const std::lock_guard lock(impl_->mutex);
  std::map<std::string, double> values;
  for (const std::string &name : impl_->model.assignedOptions())
    values[name] = impl_->model.options().at(name);
  return values;
}

std::vector<std::string> Solver::loadWeights(const std::filesystem::path &path) {
  const std::lock_guard lock(impl_->mutex);
  const std::vector<std::string> notes = runtime::loadWeights(path, impl_->model).notes;
  for (size_t index = 0; index < impl_->parameters.size(); ++index)
    impl_->parameters[index].detach().copy_(impl_->model.parameters()[index].detach());
  return notes;
}

void Solver::saveWeights(const std::filesystem::path &path,
                         const std::vector<at::Tensor> &parameters) const {
  const Model model = impl_->bind({}, {.parameters = parameters});
  runtime::saveWeights(path, model, model.namedParameters(), describe(model));
}

void Solver::to(c10::Device device) {
  const std::lock_guard lock(impl_->mutex);
  for (at::Tensor &parameter : impl_->parameters)
    parameter = parameter.detach().to(device).requires_grad_(parameter.requires_grad());
}

void Solver::normalize(const at::Tensor &parameter) { normalizeRows(parameter.detach()); }

Result Solver::solve(const Tensors &inputs, const CallOptions &options) const {
  // The scheduler deals examples out to slots on the host.
  const Call call(impl_->bind(inputs, options), inputs, options, false, {});
  Results found(call.model.plan().solve, call.examples.size(), /*withStates=*/false);
  auto collect = [&](int64_t row, const Frame &frame) {
    found.readouts.store(row, frame);
    found.metrics.store(row, frame);
  };
  std::vector<Visit> visits;
  std::vector<int64_t> iterations, chosenIterations;
  std::vector<std::string_view> statuses;
  for (const Outcome &outcome : runtime::solve(
           call.model, call.examples, defaultSolveBatch(call.model), collect, options.heartbeat)) {
    visits.push_back({std::ssize(visits), 0, outcome.restart});
    iterations.push_back(outcome.iterations);
    chosenIterations.push_back(outcome.chosenIterations);
    statuses.push_back(outcome.status);
  }
  TensorResults results(found);
  // Autograd runs a node on the thread and the stream of the device that its results are on.
  for (auto &[name, readout] : results.readouts)
    readout = readout.to(call.model.location());
  call.attachReplay(results, visits, chosenIterations);
  return call.finish(results, iterations, statuses);
}

Run Solver::init(const Tensors &inputs, const CallOptions &options) const {
  Run run;
  const Model model = impl_->bind(inputs, options);
  run.impl_ = std::make_shared<Run::Impl>(
      Call(model, inputs, options, options.training && trains(), residenceOf(model)));
  return run;
}

Result Solver::segment(const Tensors &inputs, const CallOptions &options) const {
  const Model model = impl_->bind(inputs, options);
  Call call(model, inputs, options, true, residenceOf(model));
  const int64_t length = call.model.settings(call.step).count("segment_length");
  if (savedTensorsAreHooked()) {
    Run run;
    run.impl_ = std::make_shared<Run::Impl>(std::move(call));
    run.step(length);
    return run.read();
  }
  const TensorResults results =
      runSegmentOn(call.model, call.inputs, call.examples, call.step,
                   c10::GradMode::is_enabled() ? options.gradientLength : 0, residenceOf(model));
  return call.finish(results, std::vector(call.examples.size(), length),
                     call.statusesAfter(results));
}

} // namespace loop
