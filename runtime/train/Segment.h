// A training segment as one autograd node. Segment.cpp also has the form in SummedSegment.h.
#pragma once

#include "runtime/model/Tensors.h"

namespace loop::runtime {

/// Runs `segment_length` iterations and the readout. The node owns the tape of every example, and
/// passes gradients from the loss and the readouts to the parameters and the float inputs.
TensorResults runSegment(const Model &model, const Tensors &inputs, const Tensors &states = {},
                         int64_t step = 1, std::optional<int64_t> gradientLength = {});

/// The same, where `examples` already holds the inputs. The results lie at `residence`.
TensorResults runSegmentOn(const Model &model, const Tensors &inputs, const Examples &examples,
                           int64_t step, std::optional<int64_t> gradientLength,
                           Residence residence);

} // namespace loop::runtime
