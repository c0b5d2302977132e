#include "runtime/train/Node.h"

#include "runtime/train/RowGradient.h"

#include <ATen/ops/_foreach_mul.h>
#include <ATen/ops/from_blob.h>

namespace loop::runtime {

TensorList copyGradients(const Plan &plan, const TensorList &parameters,
                         const std::function<float *(const std::string &)> &find, double scale) {
  TensorList views;
  for (size_t index = 0; index < parameters.size(); ++index) {
    const at::Tensor &parameter = parameters[index];
    if (!plan.parameters[index].indexedBy.empty())
      continue;
    float *values = find(plan.parameters[index].name);
    views.push_back(values ? at::for_blob(values, parameter.sizes())
                                 .options(at::device(parameter.device()).dtype(at::kFloat))
                                 .target_device(parameter.device())
                                 .make_tensor()
                           : parameter.new_zeros(parameter.sizes()));
  }
  TensorList gradients = views.empty() ? views : at::_foreach_mul(views, scale);
  for (int64_t index = 0; index < std::ssize(parameters); ++index)
    if (!plan.parameters[index].indexedBy.empty())
      gradients.emplace(gradients.begin() + index);
  return gradients;
}

namespace {

/// From seeds for the readouts and then any loss, to gradients for the parameters and then
/// `inputs`.
struct NodeBackward {
  Model model;
  const Routine &routine;
  Table table;
  std::shared_ptr<BackwardPass> pass;
  std::vector<std::string> readouts = {};
  std::map<std::string, c10::Device> inputs = {};

  ExampleGradients seed(const TensorList &seeds) const {
    Tensors ofLoss, ofReadouts;
    for (size_t index = 0; index < readouts.size(); ++index)
      if (seeds[index].defined() && routine.find(Role::ReadoutGradient, readouts[index]))
        ofReadouts[readouts[index]] = seeds[index];
    if (seeds.size() > readouts.size() && seeds.back().defined())
      for (const Buffer &buffer : routine.withRole(Role::LossGradient))
        ofLoss[buffer.name] = seeds.back();
    const Residence residence = residenceOf(model);
    return {toTable(routine, Role::LossGradient, ofLoss, table.rows, residence),
            toTable(routine, Role::ReadoutGradient, ofReadouts, table.rows, residence),
            makeTable(routine.withRole(Role::InputGradient), table.rows, residence)};
  }

  TensorList operator()(const TensorList &seeds) const {
    ExampleGradients examples = seed(seeds);
    pass->backward(examples);
    const Plan &plan = model.plan();
    TensorList gradients = copyGradients(
        plan, model.parameters(),
        [&](const std::string &name) { return pass->parameterGradient(name); }, 1);
    for (size_t index = 0; index < plan.parameters.size(); ++index)
      if (!plan.parameters[index].indexedBy.empty())
        gradients[index] = sumRowGradients(plan.parameters[index], table, examples.inputs)
                               .to_dense()
                               .to(model.parameters()[index].device());
    const Tensors ofInputs = toTensors(examples.inputs);
    for (const auto &[name, device] : inputs)
      gradients.push_back(ofInputs.contains(name) ? ofInputs.at(name).to(device) : at::Tensor());
    return gradients;
  }
};

} // namespace

void attachNode(TensorResults &results, const Model &model, Mode mode, const Tensors &inputs,
                const Table &table, const std::shared_ptr<BackwardPass> &pass) {
  NodeBackward backward{model, model.plan().routine(mode), table, pass};
  TensorList sources = model.parameters(), outputs;
  for (const auto &[name, input] : inputs) {
    if (input.requires_grad()) {
      backward.inputs.emplace(name, input.device());
      sources.push_back(input);
    }
  }
  for (const auto &[name, readout] : results.readouts) {
    backward.readouts.push_back(name);
    outputs.push_back(readout);
  }
  if (results.loss.defined())
    outputs.push_back(results.loss);
  if (outputs.empty())
    return;

  outputs = recordNode(sources, outputs, backward);
  for (size_t index = 0; index < backward.readouts.size(); ++index)
    results.readouts[backward.readouts[index]] = outputs[index];
  if (results.loss.defined())
    results.loss = outputs.back();
}

} // namespace loop::runtime
