// One call of a solver: its inputs on their way in, and its results on their way out.
#pragma once

#include "loop/Solver.h"
#include "runtime/model/Tensors.h"
#include "runtime/solve/Slots.h"

#include <mutex>

namespace loop {

std::vector<std::string> statusesOf(const runtime::Plan &plan);

class Call {
public:
  /// `model` has the call's parameters, device and seed. The examples' floats go to `residence`.
  Call(const runtime::Model &model, const Tensors &given, const CallOptions &options, bool training,
       runtime::Residence residence);

  const runtime::Model model;
  const CallOptions options;
  const int64_t step; ///< The optimiser step, or 0 in inference.
  Tensors inputs;     ///< With zeros for any that could be left out, and were.
  runtime::Examples examples;

  /// Gives the results a gradient, if one is wanted, by doing their iterations again.
  void attachReplay(runtime::TensorResults &results, std::vector<runtime::Visit> visits,
                    std::vector<int64_t> iterations) const;
  /// For each example, the first halt that holds, or else "running".
  std::vector<std::string_view> statusesAfter(const runtime::TensorResults &results) const;
  Result finish(const runtime::TensorResults &results, const std::vector<int64_t> &iterations,
                const std::vector<std::string_view> &statuses) const;

private:
  bool hasTargets_ = true;
};

struct Run::Impl {
  explicit Impl(Call made);

  Call call;
  std::unique_ptr<runtime::Slots> slots;
  int64_t iterations = 0;
  std::vector<int64_t> versions; ///< Of the parameters, at the start.
  std::mutex mutex;

  void checkVersions() const;
};

} // namespace loop
