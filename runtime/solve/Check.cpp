#include "runtime/solve/Check.h"

#include "runtime/exec/Slot.h"
#include "runtime/solve/Solve.h"
#include "runtime/support/Error.h"

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <cmath>

namespace loop::runtime {
namespace {

/// Knows, for each buffer that holds something wrong, the earliest fault that led there.
class Tracker {
public:
  Tracker(const Plan &plan, const Routine &routine) : plan_(plan), routine_(routine) {}

  Fault now; ///< Without its place.

  void observe(const Command &command, std::span<void *const> addresses) {
    const Kernel *kernel = command.kernel ? &plan_.kernels[*command.kernel] : nullptr;
    const size_t inputs = addresses.size() - (kernel ? kernel->outputs : 1);
    bool mayBeInfinite = !kernel || kernel->infinite;
    std::optional<Cause> inherited;
    for (size_t index = 0; index < inputs; ++index) {
      const Buffer &buffer = routine_.buffers[command.buffers[index]];
      const std::span<const float> values = floatsOf(buffer, addresses[index]);
      if (allFinite(values))
        continue;
      if (buffer.role == Role::Parameter || buffer.role == Role::Input)
        causes_.try_emplace(
            addresses[index],
            causeHere(fmt::format("{} '{}'", buffer.role == Role::Input ? "input" : "parameter",
                                  buffer.name),
                      values));
      mayBeInfinite = true;
      inherited = earlier(inherited, causeOf(addresses[index]));
    }
    for (size_t index = inputs; index < addresses.size(); ++index) {
      const std::span<const float> values =
          floatsOf(routine_.buffers[command.buffers[index]], addresses[index]);
      causes_.erase(addresses[index]);
      if (allFinite(values))
        continue;
      if (inherited)
        causes_[addresses[index]] = *inherited;
      else if (Cause own = causeHere(command.source, values); own.fault.isNan || !mayBeInfinite)
        causes_[addresses[index]] = own;
    }
  }

  /// The earliest behind the frame's values of one role.
  std::optional<Fault> behind(Role role, const Frame &frame) const {
    std::optional<Cause> first;
    for (const Buffer &buffer : routine_.withRole(role))
      first = earlier(first, causeOf(frame.address(buffer)));
    return first ? std::optional(first->fault) : std::nullopt;
  }

private:
  struct Cause {
    int64_t order = 0;
    Fault fault;
  };

  static std::span<const float> floatsOf(const Buffer &buffer, const void *address) {
    return {static_cast<const float *>(address),
            buffer.type == ElementType::F32 ? static_cast<size_t>(buffer.elements()) : 0};
  }

  static std::optional<Cause> earlier(const std::optional<Cause> &a,
                                      const std::optional<Cause> &b) {
    return !b || (a && a->order < b->order) ? a : b;
  }

  Cause causeHere(const std::string &place, std::span<const float> values) {
    const bool isNan = std::ranges::any_of(values, [](float value) { return std::isnan(value); });
    return {count_++, {place, now.iteration, now.afterLoop, isNan}};
  }

  std::optional<Cause> causeOf(const void *address) const {
    const auto found = causes_.find(address);
    return found == causes_.end() ? std::nullopt : std::optional(found->second);
  }

  const Plan &plan_;
  const Routine &routine_;
  std::map<const void *, Cause> causes_;
  int64_t count_ = 0;
};

} // namespace

std::optional<Fault> findFault(const Model &model, const Examples &example, Visit visit) {
  std::vector<at::Tensor> parameters = model.parameters();
  for (at::Tensor &parameter : parameters)
    parameter = parameter.detach().cpu();
  const Routine &routine = model.plan().routine(Mode::Trace);
  Tracker tracker(model.plan(), routine);
  Executor executor(model.library(), routine);
  executor.observer = [&](const Command &command, std::span<void *const> addresses) {
    tracker.observe(command, addresses);
  };
  executor.prepare(model.with(parameters, nullptr, model.seed()).bindings());

  const int64_t cap = model.settings().count("cap");
  std::optional<Fault> fault;
  executor.team().run(1, [&](Worker &worker) {
    Slot slot(executor);
    slot.admit(worker, visit, example.inputs, example.states, 0);
    do {
      ++tracker.now.iteration;
      slot.step(worker);
    } while (tracker.now.iteration < cap && !slot.halt());
    tracker.now.afterLoop = true;
    slot.readout(worker);
    const bool stateFailed = slot.halt() && slot.halt()->name == nonFinite;
    fault = tracker.behind(stateFailed ? Role::State : Role::Readout, slot.frame());
  });
  return fault;
}

} // namespace loop::runtime
