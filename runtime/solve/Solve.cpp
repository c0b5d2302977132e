#include "runtime/solve/Solve.h"

#include "runtime/solve/Schedulers.h"
#include "runtime/support/Error.h"

namespace loop::runtime {

std::vector<Outcome> solve(const Model &model, const Examples &examples, int64_t batch,
                           const Collect &collect, Heartbeat heartbeat) {
  if (batch < 1)
    fail("the batch size must be positive, not {}", batch);
  examples.checkTokens(model.plan());
  const std::vector<Buffer> readouts = model.plan().solve.withRole(Role::Readout);
  std::vector<Outcome> outcomes(examples.size());
  auto finish = [&](int64_t row, int64_t iterations, const Buffer *halt, const Frame &frame) {
    outcomes[row] = {iterations, halt ? std::string_view(halt->name) : "capped"};
    for (const Buffer &readout : readouts)
      if (readout.type == ElementType::F32 && !allFinite(frame.floats(readout)))
        outcomes[row].status = "non-finite";
    collect(row, frame);
  };
  if (examples.size() > 0)
    (model.device() ? solveOnGpu
                    : solveOnCpu)({model, examples, std::min(batch, examples.size()),
                                   model.settings().count("cap"), finish, std::move(heartbeat)});
  return outcomes;
}

} // namespace loop::runtime
