#include "runtime/cli/Inference.h"
#include "runtime/eval/Evaluation.h"
#include "runtime/model/Tensors.h"
#include "runtime/python/Bindings.h"
#include "runtime/solve/Schedulers.h"
#include "runtime/solve/Slots.h"
#include "runtime/support/Error.h"

namespace loop {
using namespace py::literals;
using namespace runtime;
using cli::Inference;

namespace {

std::unique_ptr<Inference> openInference(const std::string &library, const std::string &data,
                                         const std::optional<std::string> &weights,
                                         const std::vector<std::string> &assignments, uint64_t seed,
                                         std::optional<int> threads, const std::string &device,
                                         const std::optional<std::string> &precision,
                                         const std::optional<std::filesystem::path> &simulator,
                                         std::optional<int64_t> limit, bool scored) {
  cli::SolveFlags flags;
  flags.library = library;
  flags.data = data;
  flags.weights = weights;
  flags.limit = limit;
  flags.model.assignments = assignments;
  flags.model.seed = seed;
  flags.model.threads = threads;
  flags.model.placement = {device, precision, simulator};
  return std::make_unique<Inference>(flags, scored ? Purpose::Score : Purpose::Solve);
}

runtime::Tensors inputsOf(const Inference &inference, const std::vector<int64_t> &indices,
                          bool withLabels) {
  std::vector<Buffer> buffers;
  for (const Input &input : inference.model.plan().inputs)
    if (!input.target || (withLabels && input.name == "labels"))
      buffers.push_back({static_cast<const Array &>(input), Role::Input});
  // Puzzles have labels even for a solver that never trains.
  const Buffer *tokens = findNamed(buffers, "tokens");
  if (withLabels && tokens && !findNamed(buffers, "labels") && !inference.task->kind().empty()) {
    buffers.push_back(Buffer(*tokens));
    buffers.back().name = "labels";
  }
  Table table(buffers, std::ssize(indices));
  for (int64_t row = 0; row < table.rows; ++row)
    inference.task->write(indices[row], table, row);
  return toTensors(table);
}

std::vector<std::string> predictionsOf(const Inference &inference, const Model &model,
                                       const std::vector<int64_t> &indices,
                                       std::optional<int64_t> batch, bool scored) {
  std::vector<std::string> lines;
  predict(
      model, *inference.task, indices, {batch.value_or(defaultSolveBatch(model)), false, scored},
      [&](const Prediction &prediction) { lines.push_back(prediction.toJson()); },
      raisePendingSignal);
  return lines;
}

/// What a name can stand for. A record comes before a state, which may only carry it out of the
/// loop.
std::map<std::string, Buffer> namedValues(const Routine &routine) {
  std::map<std::string, Buffer> values;
  for (Role role : {Role::Record, Role::State, Role::Readout, Role::Metric})
    for (const Buffer &buffer : routine.withRole(role))
      values.emplace(buffer.name, buffer);
  return values;
}

/// A trace's readouts, in a frame of the `solve` routine, which is where a task looks for them.
class Readouts {
public:
  explicit Readouts(Slots &slots) : values_(slots.plan().solve.arenaBytes[Scope::Slot]) {
    Table traced(slots.routine().withRole(Role::Readout), slots.size());
    slots.readout();
    slots.fetch(std::array{&traced});
    table_ = toTable(slots.plan().solve, Role::Readout, toTensors(traced), traced.rows);
    frame_.bind(Scope::Slot, values_);
  }

  const Frame &of(int64_t row) {
    table_.load(row, frame_);
    return frame_;
  }

private:
  Arena values_;
  Table table_;
  Frame frame_;
};

class Tracer {
public:
  Tracer(const Model &model, const runtime::Tensors &inputs, const runtime::Tensors &states,
         const std::vector<int64_t> &ids)
      : ids_(ids) {
    Examples examples = toExamples(model.plan(), model.plan().routine(Mode::Trace), inputs, states);
    if (std::ssize(ids) != examples.size())
      fail("there are {} examples, with {} indices", examples.size(), ids.size());
    examples.ids = ids_;
    slots_ = Slots::trace(model, examples);
    named_ = namedValues(slots_->routine());
  }

  void step(int64_t iterations) { slots_->step(iterations); }
  runtime::Tensors states() { return toTensors(slots_->states()); }
  void setStates(const runtime::Tensors &states) {
    slots_->setStates(toTable(slots_->routine(), Role::State, states, slots_->size()));
  }
  /// The status of each row that has halted, or with `atCap` of every row.
  std::map<int64_t, std::string> endings(bool atCap) {
    const Routine &routine = slots_->routine();
    Table halts(routine.withRole(Role::Halt), slots_->size());
    slots_->fetch(std::array{&halts});
    std::map<int64_t, std::string> statuses;
    std::optional<Readouts> readouts;
    for (int64_t row = 0; row < halts.rows; ++row) {
      const auto halt = std::ranges::find_if(
          halts.columns, [&](const Column &column) { return column.scalar(row) != 0; });
      if (halt == halts.columns.end() && !atCap)
        continue;
      if (!readouts)
        readouts.emplace(*slots_);
      statuses[row] = statusOf(slots_->plan().solve, halt == halts.columns.end() ? nullptr : &*halt,
                               readouts->of(row));
    }
    return statuses;
  }

  runtime::Tensors values(const std::vector<std::string> &names) {
    std::vector<Buffer> buffers;
    buffers.reserve(names.size());
    for (const std::string &name : names)
      buffers.push_back(named_.at(name));
    slots_->readout();
    return fetch(buffers);
  }

  /// Whether each example's answer is right as things stand.
  std::vector<bool> exact(const Inference &inference) {
    Readouts readouts(*slots_);
    std::vector<bool> verdicts;
    for (const int64_t index : ids_) {
      const std::string answer = inference.task->answer(index, readouts.of(std::ssize(verdicts)));
      verdicts.push_back(inference.task->isExact(index, answer) == true);
    }
    return verdicts;
  }

private:
  runtime::Tensors fetch(const std::vector<Buffer> &buffers) {
    Table table(buffers, slots_->size());
    slots_->fetch(std::array{&table});
    return toTensors(table);
  }

  std::vector<int64_t> ids_;
  std::unique_ptr<Slots> slots_;
  std::map<std::string, Buffer> named_;
};

std::map<std::string, Shape> shapesOf(const Model &model, bool onlyStates) {
  const Routine &routine = model.plan().routine(Mode::Trace);
  std::map<std::string, Shape> shapes;
  for (const auto &[name, buffer] : namedValues(routine))
    if (!onlyStates || routine.find(Role::State, name))
      shapes[name] = buffer.shape;
  return shapes;
}

} // namespace

void bindAnalysis(py::module_ &module) {
  py::class_<Inference>(module, "Inference")
      .def(py::init(&openInference), "library"_a, "data"_a, "weights"_a, "assignments"_a, "seed"_a,
           "threads"_a, "device"_a, "precision"_a, "simulator"_a, "limit"_a, "scored"_a)
      .def_property_readonly("model",
                             [](Inference &inference) -> Model & { return inference.model; })
      .def("kind", [](const Inference &inference) { return inference.task->kind(); })
      .def("origin", [](const Inference &inference,
                        int64_t index) { return py::bytes(inference.task->origin(index)); })
      .def("choose",
           [](const Inference &inference, std::optional<int64_t> limit,
              std::optional<int64_t> sample) {
             Evaluation evaluation;
             evaluation.limit = limit;
             evaluation.sample = sample;
             return evaluation.choose(*inference.task, inference.model.seed());
           })
      .def("inputs", &inputsOf, "indices"_a, "with_labels"_a = false)
      .def("predict", &predictionsOf, WithoutGil());
  py::class_<Tracer>(module, "Tracer")
      .def(py::init<const Model &, const runtime::Tensors &, const runtime::Tensors &,
                    const std::vector<int64_t> &>())
      .def_static("shapes", &shapesOf, "model"_a, "only_states"_a = false)
      .def("step", &Tracer::step, "iterations"_a = 1, WithoutGil())
      .def("states", &Tracer::states)
      .def("set_states", &Tracer::setStates)
      .def("exact", &Tracer::exact)
      .def("endings", &Tracer::endings, "at_cap"_a)
      .def("values", &Tracer::values);
}

} // namespace loop
