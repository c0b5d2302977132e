#include "runtime/gpu/Batch.h"

#include "runtime/device/FullPrecision.h"
#include "runtime/exec/Slot.h"
#include "runtime/gpu/VendorCalls.h"
#include "runtime/model/Tensors.h"

#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <bit>
#include <ranges>

namespace loop::runtime {

/// The slots are a grid's second axis.
constexpr int64_t maxSlots = 65535;
/// Of the free memory. The rest is for the optimiser's temporaries, the libraries' workspaces and
/// fragmentation.
constexpr double usableShare = 0.8;
/// Each holds temporaries and a workspace, and segments of changing lengths would add more forever.
/// A solve needs 18 at most.
constexpr size_t maxGraphs = 24;

/// A column of [count, 1] that views `values`.
template <typename T>
static at::Tensor hostColumn(const std::vector<T> &values) {
  return at::from_blob(const_cast<T *>(values.data()), {std::ssize(values), 1},
                       c10::CppTypeToScalarType<T>::value);
}

/// The first rows of a column, as [rows, elements].
static at::Tensor rowsOf(const Column &column, int64_t rows) {
  return toTensor(column, rows).view({rows, column.elements()});
}

Batch::Batch(const Model &model, Mode mode, int64_t capacity, int64_t tapeLength)
    : device_(model.device()), routine_(device_->target().routine(mode)), tapeLength_(tapeLength) {
  if (capacity < 1 || capacity > maxSlots)
    fail("a GPU takes a batch of 1 to {} examples, not {}", maxSlots, capacity);
  checkSlotsFit(bytesNeeded(model, mode, capacity, tapeLength), device_->freeBytes(),
                device_->name());
  frame_.capacity = frame_.width = capacity;
  allocate(mode);
}

/// How many arenas of each scope a batch has, apart from its rings of states and tapes.
static std::map<Scope, int64_t> copiesOf(Mode mode, int64_t capacity) {
  std::map<Scope, int64_t> copies{{Scope::Shared, 1},
                                  {Scope::SharedScratch, 1},
                                  {Scope::Slot, capacity},
                                  {Scope::Scratch, capacity}};
  if (mode == Mode::Train || mode == Mode::Replay)
    copies.insert({{Scope::SharedGradient, 1},
                   {Scope::SlotGradient, capacity},
                   {Scope::StateGradient, capacity},
                   {Scope::NextStateGradient, capacity}});
  return copies;
}

double Batch::bytesNeeded(const Model &model, Mode mode, int64_t capacity, int64_t tapeLength) {
  const Target &target = model.device()->target();
  const Routine &routine = target.routine(mode);
  auto size = [&](Scope scope) { return static_cast<double>(routine.arenaBytes[scope]); };
  double temporaries = 0;
  for (const Command &command : routine.phases.entries | std::views::join)
    if (command.kernel && target.kernels[*command.kernel].call)
      temporaries = std::max(temporaries, temporaryBytes(*target.kernels[*command.kernel].call));
  double needed = capacity * ((tapeLength + 2) * size(Scope::State) +
                              std::max<int64_t>(tapeLength, 1) * size(Scope::Tape) + temporaries);
  for (auto [scope, count] : copiesOf(mode, capacity))
    needed += count * size(scope);
  return needed;
}

int64_t Batch::largestFitting(const Model &model, Mode mode, int64_t tapeLength) {
  auto needed = [&](int64_t slots) { return bytesNeeded(model, mode, slots, tapeLength); };
  const double room = usableShare * model.device()->freeBytes() - needed(0);
  return static_cast<int64_t>(std::clamp<double>(room / (needed(1) - needed(0)), 1, maxSlots));
}

void Batch::allocate(Mode mode) {
  const int64_t capacity = frame_.capacity, stateCount = tapeLength_ + 2;
  const int64_t tapeCount = std::max<int64_t>(tapeLength_, 1);
  auto arena = [&](Scope scope, int64_t count) {
    return at::zeros({count * routine_.arenaBytes[scope]},
                     at::device(device_->location()).dtype(at::kByte));
  };
  for (auto [scope, count] : copiesOf(mode, capacity))
    frame_.arenas[scope] = arena(scope, count);
  while (std::ssize(states_) < stateCount)
    states_.push_back(arena(Scope::State, capacity));
  while (std::ssize(tapes_) < tapeCount)
    tapes_.push_back(arena(Scope::Tape, capacity));
  fresh_ = at::zeros({capacity, 1}, at::device(device_->location()).dtype(at::kBool));
}

const Buffer &Batch::buffer(Role role, const std::string &name) const {
  const Buffer *found = routine_.find(role, name);
  if (!found)
    fail("the library's GPU code has no '{}'", name);
  return *found;
}

at::Tensor Batch::view(const Buffer &like) const {
  return frameAt(position_).view(buffer(like.role, like.name));
}

DeviceFrame Batch::frameAt(int64_t position) const {
  DeviceFrame frame = frame_;
  frame.arenas[Scope::State] = states_[position % states_.size()];
  frame.arenas[Scope::NextState] = states_[(position + 1) % states_.size()];
  frame.arenas[Scope::Tape] = tapes_[position % tapes_.size()];
  return frame;
}

void Batch::bind(const Model &model, Bindings bindings) {
  // Graphs hold the parameters' addresses, and the choice between drawn and supplied numbers.
  recurring_ =
      bindings.parameters == bindings_.parameters && !frame_.parameters.empty() &&
      std::ranges::equal(std::views::keys(bindings.draws), std::views::keys(bindings_.draws));
  if (!recurring_) {
    graphs_.clear();
    frame_.parameters.clear();
    for (const at::Tensor &parameter : model.parameters())
      frame_.parameters.push_back(parameter.detach());
    frame_.draws.clear();
    for (const Command &command : routine_.phases.entries | std::views::join) {
      if (!bindings.draws.contains(command.draw))
        continue;
      const Buffer &buffer = routine_.buffers[command.buffers.back()];
      frame_.draws[command.draw] = fresh_.new_empty(
          {buffer.isShared() ? 1 : frame_.capacity, buffer.elements()}, at::kFloat);
    }
  }
  bindings_ = std::move(bindings);
  for (auto [buffer, value] : bindings_.scalars(routine_))
    frame_.view(*buffer).fill_(value);
  if (const Buffer *key = routine_.find(Role::Builtin, "shared_key"))
    frame_.view(*key).view(at::kLong).fill_(std::bit_cast<int64_t>(bindings_.sharedKey()));
}

/// From pinned memory a copy need not wait, and LibTorch keeps that memory until it is done.
at::Tensor Batch::toDevice(const at::Tensor &values) const {
  const c10::Device location = device_->location();
  return values.device() == location ? values
                                     : values.pin_memory().to(location, values.scalar_type(), true);
}

void Batch::upload(const Table &table) {
  const DeviceFrame frame = frameAt(position_);
  for (const Column &column : table.columns)
    if (const Buffer *buffer = routine_.find(column.role, column.name))
      frame.view(*buffer).copy_(toDevice(rowsOf(column, width())));
}

void Batch::download(std::span<Table *const> tables, const std::vector<int64_t> &slots) {
  const DeviceFrame frame = frameAt(position_);
  const at::Tensor chosen = slots.empty() ? at::Tensor() : toDevice(hostColumn(slots)).view(-1);
  std::vector<std::pair<const Column *, at::Tensor>> arriving;
  for (const Table *table : tables) {
    for (const Column &column : table->columns) {
      at::Tensor rows = frame.view(buffer(column.role, column.name));
      if (chosen.defined())
        rows = rows.index_select(0, chosen);
      if (column.onDevice)
        rowsOf(column, rows.size(0)).copy_(rows);
      else
        arriving.emplace_back(&column, rows.to(at::Device(at::kCPU), rows.scalar_type(), true));
    }
  }
  if (!arriving.empty())
    synchronize();
  for (const auto &[column, rows] : arriving)
    rowsOf(*column, rows.size(0)).copy_(rows);
}

float *gradientIn(const at::Tensor &sharedGradients, const Routine &routine,
                  const std::string &name) {
  const Buffer *buffer = routine.find(Role::ParameterGradient, name);
  auto *arena = static_cast<std::byte *>(sharedGradients.data_ptr());
  return buffer ? reinterpret_cast<float *>(arena + buffer->offset) : nullptr;
}

float *Batch::parameterGradient(const std::string &name) const {
  return gradientIn(sharedGradients(), routine_, name);
}

at::Tensor Batch::sharedGradients() const {
  return frame_.arenas[Scope::SharedGradient].view(at::kFloat);
}

void Batch::rewind() {
  if (const size_t place = position_ % states_.size(); place != 0)
    states_[0].copy_(states_[place]);
  position_ = 0;
}

void Batch::uploadVisits(std::span<const Visit> visits) {
  if (const Buffer *buffer = routine_.find(Role::Builtin, "example_key")) {
    std::vector<int64_t> keys;
    for (Visit visit : visits)
      keys.push_back(std::bit_cast<int64_t>(bindings_.exampleKey(visit)));
    frame_.view(*buffer).view(at::kLong).copy_(toDevice(hostColumn(keys)));
  }
  if (const Buffer *buffer = routine_.find(Role::Builtin, "stratum")) {
    std::vector<float> strata(visits.size());
    std::ranges::transform(visits, strata.begin(), &Visit::stratum);
    frame_.view(*buffer).copy_(toDevice(hostColumn(strata)));
  }
  for (const auto &[name, numbers] : frame_.draws) {
    const int64_t rows = std::min(numbers.size(0), width()), elements = numbers.size(1);
    const at::Tensor host = at::zeros({rows, elements}, at::kFloat);
    for (int64_t row = 0; row < rows; ++row)
      std::copy_n(bindings_.drawn(name, elements, bindings_.drawRow(visits[row])), elements,
                  host.data_ptr<float>() + row * elements);
    numbers.narrow(0, 0, rows).copy_(toDevice(host));
  }
}

void Batch::enter(std::span<const Visit> visits, const std::vector<bool> &fresh,
                  const Table &inputs, const Table &states) {
  rewind();
  uploadVisits(visits);
  upload(inputs);
  const at::Tensor isFresh = fresh_.narrow(0, 0, width());
  isFresh.copy_(toDevice(hostColumn(std::vector<uint8_t>(fresh.begin(), fresh.end()))));
  if (states.columns.empty())
    return;
  // Admitting again, as from a carried state, keeps gradients out of the values that were replaced.
  run({.prepare = true, .admit = true});
  rewind();
  for (const Column &column : states.columns) {
    const at::Tensor state = frameAt(0).view(buffer(Role::State, column.name));
    state.copy_(toDevice(rowsOf(column, width())).where(isFresh, state));
  }
  isFresh.zero_();
}

void Batch::seed(const ExampleGradients &gradients) {
  frame_.arenas[Scope::SlotGradient].zero_();
  upload(gradients.loss);
  upload(gradients.readouts);
}

void Batch::compact(const std::vector<int64_t> &slots) {
  const DeviceFrame wide = frameAt(position_);
  const at::Tensor kept = toDevice(hostColumn(slots)).view(-1);
  frame_.width = std::ssize(slots);
  for (const Buffer &state : routine_.withRole(Role::State))
    frameAt(position_).view(state).copy_(wide.view(state).index_select(0, kept));
}

Work Batch::resolve(Passage passage) const {
  Work work;
  int64_t position = position_;
  auto append = [&](Phase phase) {
    appendPhase(work, *device_, routine_, phase, frameAt(position));
  };
  if (passage.prepare)
    append(Phase::Prepare);
  if (passage.admit) {
    const at::Tensor isFresh = fresh_.narrow(0, 0, width());
    if (const Buffer *flag = routine_.find(Role::Builtin, "fresh"))
      work.push_back({[flags = frame_.view(*flag), isFresh] { flags.copy_(isFresh); }, {}});
    // A slot's last example may have left a state that is not finite.
    for (const Buffer &state : routine_.withRole(Role::State))
      work.push_back(
          {[rows = frameAt(position).view(state), isFresh] { rows.masked_fill_(isFresh, 0); }, {}});
    append(Phase::Admit);
    ++position;
  }
  for (int64_t step = 0; step < passage.steps; ++step, ++position)
    append(Phase::Step);
  if (passage.readout)
    append(Phase::Readout);
  if (passage.backward)
    appendBackward(work, position);
  return work;
}

void Batch::appendBackward(Work &work, int64_t lastPosition) const {
  work.push_back({[sums = frame_.arenas[Scope::SharedGradient]] { sums.zero_(); }, {}});
  at::Tensor gradient = frame_.arenas[Scope::StateGradient];
  at::Tensor nextGradient = frame_.arenas[Scope::NextStateGradient];
  auto append = [&](Phase phase, int64_t position) {
    DeviceFrame frame = frameAt(position);
    frame.arenas[Scope::StateGradient] = gradient;
    frame.arenas[Scope::NextStateGradient] = nextGradient;
    appendPhase(work, *device_, routine_, phase, frame);
    std::swap(gradient, nextGradient);
  };
  forEachBackwardPhase(lastPosition, tapeLength_, append,
                       [&] { work.push_back({[nextGradient] { nextGradient.zero_(); }, {}}); });
  appendPhase(work, *device_, routine_, Phase::PrepareBackward, frame_);
}

void Batch::run(Passage passage) {
  recurring_ &&width() == capacity() ? replay(passage) : launch(passage);
}

void Batch::launch(Passage passage) {
  const FullPrecision fullPrecision;
  const Work work = resolve(passage);
  if (!isTiming()) {
    runAll(work);
  } else {
    const std::vector<double> seconds = device_->runAndTime(work);
    for (size_t index = 0; index < work.size(); ++index)
      if (work[index].kernel)
        seconds_[*work[index].kernel] += seconds[index];
  }
  advance(passage);
}

void Batch::replay(Passage passage) {
  if (isTiming())
    return launch(passage);
  const FullPrecision fullPrecision;
  // Without a tape, only the place in the ring of states tells one position from another.
  const int64_t position =
      tapeLength_ > 0 || passage.backward ? position_ : position_ % std::ssize(states_);
  const std::tuple key(passage, position, width());
  if (graphs_.size() >= maxGraphs && !graphs_.contains(key))
    graphs_.clear();
  std::function<void()> &graph = graphs_[key];
  if (graph)
    graph();
  else
    graph = device_->runAndCapture(resolve(passage));
  advance(passage);
}

} // namespace loop::runtime
