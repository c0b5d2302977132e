#include "runtime/cli/Inference.h"

#include "runtime/checkpoint/Weights.h"
#include "runtime/support/Error.h"
#include "runtime/task/Overlap.h"

#include <algorithm>

namespace loop::cli {
using namespace runtime;

void applyWeights(const std::string &path, Model &model, const Assignments &assignments,
                  const Task &task, int64_t scored, bool verbose) {
  LoadedWeights loaded = loadWeights(path, model, [&](const std::string &marks) {
    return holdsMarked(model.plan(), task, scored, marks);
  });
  for (const std::string &note : loaded.notes)
    if (verbose)
      fmt::print(stderr, "note: {}\n", note);
  // The weights have overwritten any scalar parameter that was assigned.
  for (const auto &[name, value] : assignments)
    model.set(name, value);
  const std::string &learned = loaded.recipe[identifiersEntry], given = task.identifiers();
  if (!learned.empty() && !given.empty() && !given.starts_with(learned))
    fail("{} learned other puzzle ids than this data has; give the data that it was trained on\n"
         "  the weights': {}\n  the data's:   {}",
         path, learned, given);
}

Inference::Inference(const SolveFlags &flags, Purpose purpose, bool verbose)
    : assignments(applyFlags(flags.model)),
      model(flags.library, flags.model.seed, assignments, flags.model.placement) {
  if (!flags.weights && std::ranges::any_of(model.plan().parameters, &Parameter::trainable))
    fail("--weights is required, since solver '{}' has parameters to train", model.plan().solver);
  task = openTask(model.plan(), {flags.data, purpose, flags.limit});
  const int64_t used = std::min(task->size(), flags.limit.value_or(INT64_MAX));
  if (flags.weights)
    applyWeights(*flags.weights, model, assignments, *task, purpose == Purpose::Score ? used : 0,
                 verbose);
}

} // namespace loop::cli
