// A backward pass that first does its forward pass again, so that nothing is kept until it is
// needed.
#pragma once

#include "runtime/exec/BackwardPass.h"
#include "runtime/model/Model.h"

namespace loop::runtime {

/// What happened to some examples, from their admission to their readout.
struct History {
  Model model;
  Mode mode;    ///< Train, or else Replay for inference.
  int64_t step; ///< The optimiser step, or 0 in inference.
  Examples examples;
  std::vector<Visit> visits;
  std::vector<int64_t> iterations;
  int64_t gradientLength; ///< The most iterations, at the end of each, that have a gradient.
};

std::shared_ptr<BackwardPass> replayOf(History history);

} // namespace loop::runtime
