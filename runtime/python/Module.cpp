// The module looplang._runtime. looplang/_runtime.pyi documents it.
#include "runtime/checkpoint/Checkpoint.h"
#include "runtime/cli/CommandLine.h"
#include "runtime/exec/Threads.h"
#include "runtime/python/Bindings.h"
#include "runtime/solve/Slots.h"
#include "runtime/solve/Solve.h"
#include "runtime/support/Error.h"
#include "runtime/train/Optimizer.h"
#include "runtime/train/Segment.h"
#include "runtime/train/Trainer.h"

using namespace py::literals;
using namespace loop::runtime;
using loop::raisePendingSignal, loop::WithoutGil;

namespace {

struct Solution {
  Tensors readouts, metrics;
  std::vector<int64_t> iterations, restart;
  std::vector<std::string> status;
};

/// Copies on the CPU.
Tensors cloned(Tensors tensors) {
  for (auto &[name, tensor] : tensors)
    tensor = tensor.detach().to(at::Device(at::kCPU), tensor.scalar_type(), false, /*copy=*/true);
  return tensors;
}

Solution solveTensors(const Model &model, const Tensors &inputs, const Tensors &states,
                      std::optional<int64_t> batch) {
  const Routine &routine = model.plan().solve;
  const Examples examples = toExamples(model.plan(), routine, inputs, states);
  Table readouts(routine.withRole(Role::Readout), examples.size());
  Table metrics(routine.withRole(Role::Metric), examples.size());
  auto collect = [&](int64_t row, const Frame &frame) {
    readouts.store(row, frame);
    metrics.store(row, frame);
  };
  Solution solution{toTensors(readouts), toTensors(metrics), {}, {}, {}};
  for (const Outcome &outcome : solve(model, examples, batch.value_or(defaultSolveBatch(model)),
                                      collect, raisePendingSignal)) {
    solution.iterations.push_back(outcome.iterations);
    solution.restart.push_back(outcome.restart);
    solution.status.emplace_back(outcome.status);
  }
  return solution;
}

void bindModel(py::module_ &module) {
  py::class_<Model>(module, "Model")
      .def(py::init([](const std::filesystem::path &library, uint64_t seed,
                       const std::string &device, const std::optional<std::string> &precision,
                       const std::optional<std::filesystem::path> &simulator) {
             return std::make_unique<Model>(library, seed, Assignments(),
                                            Placement{device, precision, simulator});
           }),
           "library"_a, "seed"_a = 0, "device"_a = "cpu", "precision"_a = py::none(),
           "simulator"_a = py::none())
      .def("parameters", &Model::namedParameters)
      .def("set_parameter", &Model::setParameter, "name"_a, "value"_a)
      .def("set", &Model::set, "name"_a, "value"_a)
      .def("options", &Model::options)
      .def("anatomy", [](const Model &model) { return model.plan().anatomy; })
      .def(
          "reseeded",
          [](const Model &model, uint64_t seed) {
            std::vector<at::Tensor> parameters = model.parameters();
            for (at::Tensor &parameter : parameters)
              if (parameter.numel() == 1) // `set` writes to these.
                parameter = parameter.detach().clone();
            return model.with(std::move(parameters), model.device(), seed);
          },
          "seed"_a)
      .def("sizes", [](const Model &model) { return model.plan().sizes; })
      .def(
          "load_weights",
          [](Model &model, const std::filesystem::path &path) {
            return loadWeights(path, model).notes;
          },
          "path"_a)
      .def(
          "save_weights",
          [](const Model &model, const std::filesystem::path &path, Recipe notes) {
            notes.merge(describe(model));
            saveWeights(path, model, model.namedParameters(), notes);
          },
          "path"_a, "notes"_a)
      .def(
          "settings", [](const Model &model, int64_t step) { return model.settings(step).all(); },
          "step"_a = 1)
      .def(
          "draws",
          [](const Model &model, const std::string &routine) {
            if (routine != "solve" && routine != "train")
              fail("the routine is 'solve' or 'train', not '{}'", routine);
            return (routine == "solve" ? model.plan().solve : model.plan().training()).draws();
          },
          "routine"_a)
      .def(
          "supply_draw",
          [](Model &model, const std::string &name, const at::Tensor &values) {
            const at::Tensor dense = values.detach().to(at::kCPU, at::kFloat).contiguous();
            std::span<float> numbers = floats(dense);
            model.supplyDraw(name, {numbers.begin(), numbers.end()});
          },
          "name"_a, "values"_a)
      .def("clear_draws", &Model::clearDraws);
}

void bindSlots(py::module_ &module) {
  py::class_<Slots>(module, "Slots")
      .def(py::init(
               [](const Model &model, const Tensors &inputs, const Tensors &states, bool training) {
                 const Routine &routine = training ? model.plan().training() : model.plan().solve;
                 return Slots::admit(model, toExamples(model.plan(), routine, inputs, states),
                                     training ? 1 : 0);
               }),
           "model"_a, "inputs"_a, "states"_a = Tensors(), "training"_a = false)
      .def("step", &Slots::step, "iterations"_a = 1, WithoutGil())
      .def(
          "state",
          [](Slots &slots, const std::string &name) {
            const Table states = slots.states();
            if (!findNamed(states.columns, name))
              fail("'{}' is not one of: {}", name, fmt::join(namesOf(states.columns), ", "));
            return toTensors(states).at(name);
          },
          "name"_a)
      .def(
          "set_state",
          [](Slots &slots, const std::string &name, const at::Tensor &value) {
            slots.setStates(toTable(slots.routine(), Role::State, {{name, value}}, slots.size()));
          },
          "name"_a, "value"_a)
      .def("read", [](Slots &slots) { return TensorResults(slots.read()); }, WithoutGil());
}

void bindTrainer(py::module_ &module) {
  py::class_<Trainer>(module, "Trainer")
      .def(py::init([](Model &model, std::optional<int64_t> microBatch) {
             return std::make_unique<Trainer>(model, Peers(), microBatch);
           }),
           "model"_a, "micro_batch"_a = py::none(), py::keep_alive<1, 2>())
      .def(
          "step",
          [](Trainer &trainer, const Tensors &inputs, const Tensors &states,
             const std::vector<int64_t> &ids) {
            const Plan &plan = trainer.model().plan();
            Examples offered = toExamples(plan, plan.training(), inputs, states);
            if (!ids.empty() && std::ssize(ids) != offered.size())
              fail("{} examples were offered, with {} indices", offered.size(), ids.size());
            offered.ids = ids;
            return trainer.step(offered);
          },
          "inputs"_a, "states"_a = Tensors(), "examples"_a = std::vector<int64_t>(), WithoutGil())
      .def_property_readonly("steps_done", &Trainer::stepsDone)
      .def("results",
           [](Trainer &trainer) {
             TensorResults results(trainer.results());
             for (Tensors *tensors :
                  {&results.readouts, &results.metrics, &results.states, &results.halts})
               *tensors = cloned(*tensors);
             results.loss = results.loss.clone();
             return results;
           })
      .def("halted",
           [](const Trainer &trainer) {
             return std::vector<bool>(trainer.halted().begin(), trainer.halted().end());
           })
      .def(
          "save",
          [](Trainer &trainer, const std::filesystem::path &path) {
            saveCheckpoint(path, trainer, describe(trainer.model()));
          },
          "path"_a)
      .def(
          "restore",
          [](Trainer &trainer, const std::filesystem::path &path) {
            restoreCheckpoint(path, trainer, describe(trainer.model()));
          },
          "path"_a)
      .def("examples", &Trainer::examples)
      .def("gradients",
           [](const Trainer &trainer) { return cloned(trainer.optimizer().gradients()); })
      .def("ema", [](const Trainer &trainer) { return cloned(trainer.averagedWeights()); });
}

} // namespace

PYBIND11_MODULE(_runtime, module) {
  module.def("set_threads", setThreadCount, "count"_a);
  module.def("threads", threadCount);
  loop::bindSolver(module);
  bindModel(module);

  py::class_<TensorResults>(module, "Results")
      .def_readonly("readouts", &TensorResults::readouts)
      .def_readonly("metrics", &TensorResults::metrics)
      .def_readonly("states", &TensorResults::states)
      .def_readonly("halts", &TensorResults::halts)
      .def_readonly("loss", &TensorResults::loss);
  py::class_<Solution>(module, "Solution")
      .def_readonly("readouts", &Solution::readouts)
      .def_readonly("metrics", &Solution::metrics)
      .def_readonly("iterations", &Solution::iterations)
      .def_readonly("restart", &Solution::restart)
      .def_readonly("status", &Solution::status);

  bindSlots(module);
  loop::bindAnalysis(module);
  bindTrainer(module);
  py::class_<Peers>(module, "Peers")
      .def(py::init<int, int, decltype(Peers::allReduce), decltype(Peers::allGather)>(), "rank"_a,
           "size"_a, "all_reduce"_a, "all_gather"_a);
  module.def("run_command", loop::cli::run, "arguments"_a, "peers"_a = Peers(), WithoutGil());
  module.def("solve", solveTensors, "model"_a, "inputs"_a, "states"_a = Tensors(),
             "batch"_a = py::none(), WithoutGil());
  module.def("segment", runSegment, "model"_a, "inputs"_a, "states"_a = Tensors(), "step"_a = 1,
             "gradient_length"_a = py::none(), WithoutGil());
}
