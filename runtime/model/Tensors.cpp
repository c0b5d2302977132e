#include "runtime/model/Tensors.h"

#include "runtime/support/Error.h"

#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>

namespace loop::runtime {

at::ScalarType scalarType(ElementType type) {
  return type == ElementType::F32   ? at::kFloat
         : type == ElementType::I32 ? at::kInt
                                    : at::kBFloat16;
}

Residence residenceOf(const Model &model) {
  return model.device() ? Residence(model.location()) : std::nullopt;
}

Table makeTable(const std::vector<Buffer> &buffers, int64_t rows, Residence residence) {
  Table table({}, rows);
  for (const Buffer &buffer : buffers) {
    if (!residence || buffer.type != ElementType::F32) {
      table.columns.push_back(Table({buffer}, rows).columns.front());
      continue;
    }
    Shape shape = buffer.shape;
    shape.insert(shape.begin(), rows);
    const at::Tensor zeros = at::zeros(shape, at::device(*residence).dtype(at::kFloat));
    table.columns.push_back({buffer, nullptr, std::make_shared<at::Tensor>(zeros)});
  }
  return table;
}

at::Tensor toTensor(const Column &column, int64_t rows) {
  // Autograd would not let a view be a node's result and then be changed in place.
  if (column.onDevice)
    return column.onDevice->narrow(0, column.firstRow, rows).variable_data();
  Shape shape = column.shape;
  shape.insert(shape.begin(), rows);
  return at::from_blob(
      column.row(0), shape, [memory = column.memory](void *) {}, scalarType(column.type));
}

Tensors toTensors(const Table &table) {
  Tensors tensors;
  for (const Column &column : table.columns)
    tensors[column.name] = toTensor(column, table.rows);
  return tensors;
}

TensorResults::TensorResults(const Results &results)
    : readouts(toTensors(results.readouts)), metrics(toTensors(results.metrics)),
      states(toTensors(results.states)), halts(toTensors(results.halts)) {
  if (!results.loss.columns.empty())
    loss = toTensor(results.loss.columns[0], results.loss.rows);
}

Table toTable(const Routine &routine, Role role, const Tensors &tensors, int64_t rows,
              Residence residence) {
  for (const auto &[name, tensor] : tensors)
    if (!routine.find(role, name))
      fail("'{}' is not one of: {}", name, fmt::join(namesOf(routine.withRole(role)), ", "));
  std::vector<Buffer> buffers = routine.withRole(role);
  std::erase_if(buffers, [&](const Buffer &buffer) { return !tensors.contains(buffer.name); });

  Table table = makeTable(buffers, rows, residence);
  for (const Column &column : table.columns) {
    const at::Tensor to = toTensor(column, rows);
    const at::Tensor from = tensors.at(column.name).detach().to(to.device());
    if (from.sizes() != to.sizes())
      fail("'{}' must have the shape {}, not {}", column.name, to.sizes().vec(),
           from.sizes().vec());
    to.copy_(from);
    if (column.type == ElementType::I32 && !to.to(from.options()).equal(from))
      fail("'{}' must hold whole numbers that fit in 32 bits", column.name);
  }
  return table;
}

Examples toExamples(const Plan &plan, const Routine &routine, const Tensors &inputs,
                    const Tensors &states, Residence residence) {
  Tensors read;
  for (const auto &[name, tensor] : inputs) {
    const Input *declared = findNamed(plan.inputs, name);
    if (!declared)
      fail("the program has no input '{}'; it has: {}", name,
           fmt::join(namesOf(plan.inputs), ", "));
    if (tensor.sizes() == declared->shape)
      fail("input '{}' needs a first axis for the examples, even if there is only one", name);
    if (routine.find(Role::Input, name))
      read[name] = tensor;
  }
  for (const Buffer &input : routine.withRole(Role::Input))
    if (!read.contains(input.name))
      fail("input '{}' is missing", input.name);

  int64_t rows = 1;
  if (const Tensors &given = inputs.empty() ? states : inputs; !given.empty())
    if (const at::Tensor &first = given.begin()->second; first.dim() > 0)
      rows = first.size(0);
  Examples examples;
  examples.inputs = toTable(routine, Role::Input, read, rows, residence);
  examples.states = toTable(routine, Role::State, states, rows, residence);
  return examples;
}

} // namespace loop::runtime
