// Inference: each example iterates until it halts, and its slot then takes the next.
#pragma once

#include "runtime/exec/Table.h"
#include "runtime/model/Model.h"

namespace loop::runtime {

constexpr int64_t defaultSolveBatch = 64;

struct Outcome {
  int64_t iterations = 0;
  /// The first halt that fired, else "capped"; "non-finite" if a readout is. The model owns it.
  std::string_view status;
};

/// Takes an example's readouts and metrics from its frame. Several threads may call it at once.
using Collect = std::function<void(int64_t row, const Frame &frame)>;

/// Solves the examples with at most `batch` in flight. No result depends on the batch, the number
/// of threads or the other examples.
std::vector<Outcome> solve(const Model &model, const Examples &examples, int64_t batch,
                           const Collect &collect, Heartbeat heartbeat = {});

} // namespace loop::runtime
