#include "loop/Solver.h"
#include "runtime/python/Bindings.h"

namespace loop {
using namespace py::literals;

static CallOptions makeOptions(bool training, uint64_t seed, int64_t optimizerStep, Tensors states,
                               std::optional<int64_t> gradientLength,
                               std::vector<at::Tensor> parameters,
                               std::optional<std::map<std::string, double>> settings, bool bf16) {
  return {training,
          seed,
          optimizerStep,
          std::move(states),
          gradientLength,
          std::move(parameters),
          std::move(settings),
          bf16,
          raisePendingSignal};
}

void bindSolver(py::module_ &module) {
  py::class_<CallOptions>(module, "CallOptions")
      .def(py::init(&makeOptions), "training"_a, "seed"_a, "optimizer_step"_a, "states"_a,
           "gradient_length"_a, "parameters"_a, "settings"_a, "bf16"_a);
  py::class_<Result>(module, "Result")
      .def_readonly("readouts", &Result::readouts)
      .def_readonly("metrics", &Result::metrics)
      .def_readonly("states", &Result::states)
      .def_readonly("loss", &Result::loss)
      .def_readonly("iterations", &Result::iterations)
      .def_readonly("status", &Result::status);
  py::class_<Run>(module, "Run")
      .def("step", &Run::step, WithoutGil())
      .def("read", &Run::read, WithoutGil());
  py::class_<Solver::Parameter>(module, "Parameter")
      .def_readonly("name", &Solver::Parameter::name)
      .def_readonly("value", &Solver::Parameter::value)
      .def_readonly("trainable", &Solver::Parameter::trainable)
      .def_readonly("unit", &Solver::Parameter::unit);
  py::class_<Solver::Signature>(module, "Signature")
      .def_readonly("inputs", &Solver::Signature::inputs)
      .def_readonly("readouts", &Solver::Signature::readouts)
      .def_readonly("metrics", &Solver::Signature::metrics)
      .def_readonly("states", &Solver::Signature::states)
      .def_readonly("only_scored", &Solver::Signature::onlyScored);
  py::class_<Solver>(module, "Solver")
      .def(py::init<const std::filesystem::path &, uint64_t>(), WithoutGil())
      .def("name", &Solver::name)
      .def("parameters", &Solver::parameters)
      .def("signature", &Solver::signature)
      .def("statuses", &Solver::statuses)
      .def("trains", &Solver::trains)
      .def("settings", &Solver::settings, WithoutGil())
      .def("set", &Solver::set, WithoutGil())
      .def("assigned_options", &Solver::assignedOptions, WithoutGil())
      .def("load_weights", &Solver::loadWeights, WithoutGil())
      .def("save_weights", &Solver::saveWeights, WithoutGil())
      .def_static("normalize", &Solver::normalize)
      .def("simulate_gpu", &Solver::simulateGpu)
      .def("solve", &Solver::solve, WithoutGil())
      .def("init", &Solver::init, WithoutGil())
      .def("segment", &Solver::segment, WithoutGil());
}

} // namespace loop
