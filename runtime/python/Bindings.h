// The parts of the module looplang._runtime. looplang/_runtime.pyi documents it.
#pragma once

#include <pybind11/functional.h>
#include <pybind11/stl/filesystem.h>
#include <torch/csrc/utils/pybind.h>

namespace py = pybind11;

namespace loop {

using WithoutGil = py::call_guard<py::gil_scoped_release>;

/// A heartbeat, by which Ctrl-C stops the work.
inline void raisePendingSignal() {
  py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0)
    throw py::error_already_set();
}

/// The public C++ interface, which `looplang.Solver` wraps.
void bindSolver(py::module_ &module);
/// What `loop trace` and `loop report` need.
void bindAnalysis(py::module_ &module);

} // namespace loop
