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
  int64_t restart = 0;                   ///< Which one was chosen.
  int64_t chosenIterations = iterations; ///< Those of that one.
};

/// Takes an example's readouts and metrics from its frame. Several threads may call it at once.
using Collect = std::function<void(int64_t row, const Frame &frame)>;

/// Examples that are made only when a slot takes them.
struct Feed {
  int64_t size = 0;
  std::vector<Buffer> states; ///< Any that it supplies in place of the program's first ones.
  /// Puts an example, with its id, in one row of `into`. Several threads may call it at once.
  std::function<void(int64_t row, Examples &into, int64_t intoRow)> write;
};

/// Takes an example's chosen restart. Several threads may call it at once.
using Decide = std::function<void(int64_t row, const Outcome &, const Frame &)>;

/// Solves the examples with at most `batch` in flight, in memory that does not grow with their
/// number. No result depends on the batch, the number of threads or the other examples, except that
/// a GPU's matmuls may round differently. `collectEach` gets every restart, before the choice.
void solve(const Model &model, const Feed &feed, int64_t batch, const Decide &decide,
           Heartbeat heartbeat = {}, const Collect &collectEach = {});

/// The same for examples that are at hand.
std::vector<Outcome> solve(const Model &model, const Examples &examples, int64_t batch,
                           const Collect &collect, Heartbeat heartbeat = {});

/// Solves them as the published code does: each run of `batch` examples stops only when one halt
/// holds for them all. Zeros fill up the last run, and count.
void solveInLockstep(const Model &model, const Feed &feed, int64_t batch, const Decide &decide,
                     const Heartbeat &heartbeat = {});

} // namespace loop::runtime
