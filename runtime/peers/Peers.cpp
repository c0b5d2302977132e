#include "runtime/peers/Peers.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/flatten_dense_tensors.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/unflatten_dense_tensors.h>

#include <algorithm>

namespace loop::runtime {

std::vector<double> Peers::sum(std::vector<double> values) const {
  if (!alone())
    allReduce(at::from_blob(values.data(), {std::ssize(values)}, at::kDouble));
  return values;
}

std::vector<at::Tensor> Peers::sum(const std::vector<at::Tensor> &tensors) const {
  if (alone() || tensors.empty())
    return tensors;
  const at::Tensor flat = at::flatten_dense_tensors(tensors);
  allReduce(flat);
  return at::unflatten_dense_tensors(flat, tensors);
}

at::Tensor Peers::joinRows(const at::Tensor &rows) const {
  return alone() ? rows : allGather(rows.contiguous()).flatten(0, 1);
}

std::vector<std::string> Peers::gather(const std::string &text) const {
  if (alone())
    return {text};
  std::vector<double> lengths(size);
  lengths[rank] = static_cast<double>(text.size());
  lengths = sum(lengths);
  std::string padded = text;
  padded.resize(static_cast<size_t>(std::ranges::max(lengths)) + 1);
  const at::Tensor all = allGather(at::from_blob(padded.data(), {std::ssize(padded)}, at::kByte));
  std::vector<std::string> texts;
  texts.reserve(size);
  for (int peer = 0; peer < size; ++peer)
    texts.emplace_back(static_cast<const char *>(all[peer].data_ptr()),
                       static_cast<size_t>(lengths[peer]));
  return texts;
}

} // namespace loop::runtime
