#include "runtime/train/RowGradient.h"

#include <ATen/ops/_sparse_coo_tensor_unsafe.h>
#include <ATen/ops/zeros.h>

namespace loop::runtime {

static std::string rowsName(const Parameter &table) { return table.name + "[]"; }

std::vector<Buffer> rowGradientBuffers(const Plan &plan) {
  std::vector<Buffer> buffers;
  for (const Parameter &parameter : plan.parameters)
    if (const Buffer *rows = plan.training().find(Role::InputGradient, rowsName(parameter)))
      buffers.push_back(*rows);
  return buffers;
}

at::Tensor sumRowGradients(const Parameter &table, const Table &inputs, const Table &inputGradients,
                           const Peers &peers) {
  at::Tensor ids = at::zeros({0}, at::kLong), rows = at::zeros({0, table.shape[1]}, at::kFloat);
  if (findNamed(inputGradients.columns, rowsName(table))) {
    ids = peers.joinRows(toTensors(inputs).at(table.indexedBy).flatten().to(at::kLong));
    rows = peers.joinRows(
        toTensors(inputGradients).at(rowsName(table)).cpu().view({-1, table.shape[1]}));
  }
  // The ids were checked on their way in.
  return at::_sparse_coo_tensor_unsafe(ids.unsqueeze(0), rows.clone(), table.shape,
                                       at::device(at::kCPU).dtype(at::kFloat).layout(at::kSparse))
      .coalesce();
}

} // namespace loop::runtime
