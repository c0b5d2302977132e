#include "runtime/api/Call.h"
#include "runtime/support/Error.h"

#include <chrono>

namespace loop {
using namespace runtime;

/// A tensor made under inference mode has no version, and a buffer may be rewritten with its own
/// values, as DistributedDataParallel does.
static int64_t versionOf(const Model &model, size_t index) {
  const at::Tensor &parameter = model.parameters()[index];
  return parameter.is_inference() || !model.plan().parameters[index].trainable
             ? 0
             : parameter._version();
}

Run::Impl::Impl(Call made)
    : call(std::move(made)), slots(Slots::admit(call.model, call.examples, call.step)) {
  for (size_t index = 0; index < call.model.parameters().size(); ++index)
    versions.push_back(versionOf(call.model, index));
}

void Run::Impl::checkVersions() const {
  for (size_t index = 0; index < versions.size(); ++index)
    if (versionOf(call.model, index) != versions[index])
      fail(
          "parameter '{}' has changed since these examples were admitted; take their states before "
          "the change, and give them to init",
          call.model.plan().parameters[index].name);
}

void Run::step(int64_t iterations) {
  using Clock = std::chrono::steady_clock;
  constexpr auto beat = std::chrono::milliseconds(100);
  if (iterations < 0)
    fail("cannot take {} steps", iterations);
  const std::lock_guard lock(impl_->mutex);
  impl_->checkVersions();
  // Long stretches keep an example in its core's cache, and short ones let the caller interrupt.
  for (int64_t stretch = 1; iterations > 0;) {
    const int64_t count = std::min(stretch, iterations);
    const Clock::time_point start = Clock::now();
    impl_->slots->step(count);
    impl_->iterations += count;
    iterations -= count;
    if (Clock::now() - start < beat)
      stretch *= 2;
    if (iterations > 0 && impl_->call.options.heartbeat)
      impl_->call.options.heartbeat();
  }
}

Result Run::read() {
  const std::lock_guard lock(impl_->mutex);
  impl_->checkVersions();
  const Call &call = impl_->call;
  TensorResults results(impl_->slots->read(residenceOf(call.model)));
  const int64_t rows = call.examples.size();
  std::vector<Visit> visits(rows);
  for (int64_t row = 0; row < rows; ++row)
    visits[row] = Visit::inBatch(row, call.step, row, rows);
  const std::vector<int64_t> iterations(rows, impl_->iterations);
  call.attachReplay(results, visits, iterations);
  return call.finish(results, iterations, call.statusesAfter(results));
}

} // namespace loop
