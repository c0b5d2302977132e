// The processes that share one job. By default there is just this one.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace at {
class Tensor;
} // namespace at

namespace loop::runtime {

/// Every process must make the same calls in the same order. Each throws if a peer has died.
struct Peers {
  int rank = 0, size = 1;
  /// Replaces a dense tensor, on any device, by the sum of every process's.
  std::function<void(const at::Tensor &)> allReduce = {};
  /// Stacks every process's CPU tensor, in order of rank. They have one shape.
  std::function<at::Tensor(const at::Tensor &)> allGather = {};

  bool leads() const { return rank == 0; }
  bool alone() const { return size == 1; }

  std::vector<double> sum(std::vector<double> values) const;
  /// Sums tensors of one type and device, in one exchange.
  std::vector<at::Tensor> sum(const std::vector<at::Tensor> &tensors) const;
  /// Every process's rows, end to end.
  at::Tensor joinRows(const at::Tensor &rows) const;
  std::vector<std::string> gather(const std::string &text) const;
};

} // namespace loop::runtime
