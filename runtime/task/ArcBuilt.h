// Traces the examples of a built ARC set back to their test pairs, so that they can vote.
#pragma once

#include "runtime/task/BuiltSet.h"

namespace loop::runtime {

/// Gives the set as it is, unless it is a `test` split beside a test_puzzles.json.
std::unique_ptr<Task> withVotingIfArc(std::unique_ptr<BuiltSet> built, Purpose purpose);

} // namespace loop::runtime
