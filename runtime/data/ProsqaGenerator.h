// Makes questions like ProsQA's, whose answer cannot be told without the root.
#pragma once

#include "runtime/data/Prosqa.h"

namespace loop::data {

/// With no more than these, a file is small enough to be read.
constexpr int maxGeneratedQuestions = 250'000, maxGeneratedVertices = 64;

/// Question `index` of the endless list that `seed` names: the same on every machine. Its graph has
/// no cycle, and a shortest path to its target has `hops` edges. Throws std::invalid_argument
/// unless there is a hop, and there are vertices for two separate paths of that length.
GraphQuestion generateQuestion(uint64_t seed, uint64_t index, int vertices, int hops);

} // namespace loop::data
