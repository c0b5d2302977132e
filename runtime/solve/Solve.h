// Inference: each example iterates until it halts, and its slot then takes the next.
#pragma once

#include "runtime/exec/Table.h"
#include "runtime/exec/Team.h"
#include "runtime/model/Model.h"

namespace loop::runtime {

/// How many examples to keep in flight, unless the user says.
inline int64_t defaultSolveBatch(const Model &model) { return model.device() ? 768 : 64; }

constexpr std::string_view nonFinite = "non-finite";

struct Outcome {
  int64_t iterations = 0; ///< Of all the example's restarts.
  /// The first halt that fired, else "capped"; "non-finite" if a readout is. The model owns it.
  std::string_view status;
  int64_t restart = 0; ///< Which one was chosen.
};

/// Takes an example's readouts and metrics from its frame. Several threads may call it at once.
using Collect = std::function<void(int64_t row, const Frame &frame)>;

/// Solves the examples with at most `batch` in flight. No result depends on the batch, the number
/// of threads or the other examples, except that a GPU's matmuls may round differently. `collect`
/// gets each example's chosen restart, and `collectEach` gets them all.
std::vector<Outcome> solve(const Model &model, const Examples &examples, int64_t batch,
                           const Collect &collect, Heartbeat heartbeat = {},
                           const Collect &collectEach = {});

} // namespace loop::runtime
