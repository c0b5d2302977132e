// The trainer's segments, of which only the summed loss is differentiated.
#pragma once

#include "runtime/exec/KernelTimer.h"
#include "runtime/exec/Table.h"
#include "runtime/model/Model.h"

namespace loop::runtime {

/// What each row holds in a segment. A visit that began at an earlier step carries on from the
/// row's last state.
struct Occupants {
  int64_t step;
  std::span<const Visit> visits;
  const Table &inputs;
  const Table &states; ///< Any that replace the initial state of a new visit.

  bool isFresh(int64_t row) const { return visits[row].step == step; }
};

class SummedSegment {
public:
  /// The model must outlive it. At most `microBatch` rows have a tape at once: by default, as many
  /// as fit on a GPU. A CPU needs only one for each thread.
  static std::unique_ptr<SummedSegment> create(const Model &model, int64_t rows,
                                               std::optional<int64_t> microBatch);
  virtual ~SummedSegment() = default;

  /// Gives the sum of the rows' losses, as a node that holds the gradients until the next run.
  at::Tensor run(const Occupants &occupants, const Settings &settings);

  /// Those of the last run, for the tables that are trained row by row, which the node leaves out.
  const Table &rowGradients() const { return seeds_.inputs; }
  /// How many passes a run takes.
  virtual int64_t microBatches() const { return 1; }

  /// The losses, metrics and halts of the last run, which are always at hand.
  const Results &summary() const { return results_; }
  /// All its results, which may have to be fetched. The next run starts from the states here.
  virtual const Results &results() { return results_; }
  virtual KernelTimer &timer() = 0;

protected:
  SummedSegment(const Model &model, int64_t rows);

  /// Runs the forward and backward passes, and fills in at least the summary.
  virtual void execute(const Occupants &occupants, int64_t iterations, int64_t tapeLength) = 0;
  /// On the model's device; null if no gradient reaches it.
  virtual float *parameterGradient(const std::string &name) const = 0;

  const Model &model_;
  Results results_;
  ExampleGradients seeds_; ///< A 1 for each loss, and room for the rows' gradients.

private:
  static std::unique_ptr<SummedSegment> onCpu(const Model &model, int64_t rows);
  static std::unique_ptr<SummedSegment> onGpu(const Model &model, int64_t rows,
                                              std::optional<int64_t> microBatch);
};

} // namespace loop::runtime
