// The gradient of a table that is trained row by row.
#pragma once

#include "runtime/model/Tensors.h"
#include "runtime/peers/Peers.h"

namespace loop::runtime {

/// The buffers in which a routine leaves those gradients.
std::vector<Buffer> rowGradientBuffers(const Plan &plan);

/// Sums the examples' rows, over all the peers, into a sparse tensor on the CPU.
at::Tensor sumRowGradients(const Parameter &table, const Table &inputs, const Table &inputGradients,
                           const Peers &peers = {});

} // namespace loop::runtime
