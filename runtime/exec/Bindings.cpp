#include "runtime/exec/Bindings.h"

#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"

namespace loop::runtime {

std::vector<std::pair<const Buffer *, double>> Bindings::scalars(const Routine &routine) const {
  std::vector<std::pair<const Buffer *, double>> values;
  for (const Buffer &buffer : routine.buffers)
    if (buffer.role == Role::Option)
      values.emplace_back(&buffer, options.at(buffer.name));
  const std::pair<const char *, int64_t> builtins[] = {
      {"step", step}, {"steps", steps}, {"cap", cap.value_or(0)}, {"halting", cap.has_value()}};
  for (auto [name, value] : builtins)
    if (const Buffer *buffer = routine.find(Role::Builtin, name))
      values.emplace_back(buffer, static_cast<double>(value));
  return values;
}

uint64_t Bindings::sharedKey() const { return randomKey(seed, Stream::Shared, {step}); }

uint64_t Bindings::exampleKey(Visit visit) const {
  // Only training has steps, and only inference has restarts.
  return randomKey(seed, Stream::Example, {visit.example, visit.step - visit.restart});
}

const float *Bindings::drawn(const std::string &name, int64_t elements, int64_t row) const {
  const std::vector<float> &supplied = *draws.at(name);
  int64_t first = std::ssize(supplied) == elements ? 0 : row * elements;
  if (first < 0 || first + elements > std::ssize(supplied))
    fail("the numbers supplied for draw '{}' have no row for example {}", name, row / restarts);
  return supplied.data() + first;
}

} // namespace loop::runtime
