// Inference: each example iterates until it halts, and its slot then takes the next.
#pragma once

#include "runtime/exec/Table.h"
#include "runtime/exec/Team.h"
#include "runtime/model/Model.h"

namespace loop::runtime {

/// How many examples to keep in flight, unless the user says.
inline int64_t defaultSolveBatch(const Model &model) { return model.device() ? 768 : 64; }

struct Outcome {
  int64_t iterations = 0;
  /// The first halt that fired, else "capped"; "non-finite" if a readout is. The model owns it.
  std::string_view status;
};

/// Takes an example's readouts and metrics from its frame. Several threads may call it at once.
using Collect = std::function<void(int64_t row, const Frame &frame)>;

/// Solves the examples with at most `batch` in flight. No result depends on the batch, the number
/// of threads or the other examples, except that a GPU's matmuls may round differently.
std::vector<Outcome> solve(const Model &model, const Examples &examples, int64_t batch,
                           const Collect &collect, Heartbeat heartbeat = {});

} // namespace loop::runtime
