// Between tables and LibTorch's tensors.
#pragma once

#include "runtime/exec/Table.h"
#include "runtime/model/Model.h"

#include <ATen/core/Tensor.h>

namespace loop::runtime {

at::ScalarType scalarType(ElementType type);

/// Where a table keeps its floats: on a GPU, or by default on the host. Tokens are always there,
/// where they are checked.
using Residence = std::optional<c10::Device>;
/// On the model's GPU, if it has one.
Residence residenceOf(const Model &model);

/// Zeros, with a column for each buffer.
Table makeTable(const std::vector<Buffer> &buffers, int64_t rows, Residence residence);

/// The first rows of a column, as `toTensors` gives them.
at::Tensor toTensor(const Column &column, int64_t rows);
/// Views that share the table's memory and keep it alive, with a leading axis for its rows.
Tensors toTensors(const Table &table);

/// Results as tensors. `loss` is undefined outside training.
struct TensorResults {
  Tensors readouts, metrics, states, halts;
  at::Tensor loss;

  explicit TensorResults(const Results &results);
};

/// Copies each tensor into a column for the buffer of that name and role.
Table toTable(const Routine &routine, Role role, const Tensors &tensors, int64_t rows,
              Residence residence = {});

/// Checks names and shapes. Inputs that the routine does not read may be present or not.
Examples toExamples(const Plan &plan, const Routine &routine, const Tensors &inputs,
                    const Tensors &states = {}, Residence residence = {});

inline std::span<float> floats(const at::Tensor &tensor) {
  return {tensor.data_ptr<float>(), static_cast<size_t>(tensor.numel())};
}

} // namespace loop::runtime
