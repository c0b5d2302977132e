"""A compiled solver as a `torch.nn.Module`."""

import os
import tempfile
import threading
import uuid
import warnings
import weakref
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.optim.optimizer import register_optimizer_step_post_hook

from looplang import _runtime, tracing
from looplang.result import Result, State, Tensors

type PathLike = str | os.PathLike[str]

_solvers: "weakref.WeakSet[Solver]" = weakref.WeakSet()
_solvers_lock = threading.Lock()


class Members(nn.Module):
    """The parameters of one instance of a module, or of a list of them."""

    def __getitem__(self, index: int) -> nn.Module:
        return list(self.children())[index]


class Solver(nn.Module):
    """Its parameters have the program's names. Inputs are given by name, with a batch axis.

    `forward`, `init` and `solve` also take these:
        states: replaces the program's first states, such as with an earlier result's.
        seed: of the random numbers. In training it comes from PyTorch's generator, and otherwise
            it is the solver's own. An example's numbers also depend on its row.
        gradient_length: only so many last iterations have a gradient.
    """

    def __init__(self, library: PathLike, seed: int = 0) -> None:
        super().__init__()
        self.seed = seed
        self.optimizer_step = 1
        self._options: dict[str, float] = {}
        self._open(Path(library))
        self._code = Path(library).read_bytes()

        self._paths, self._unit = [], []
        for parameter in self._core.parameters():
            *path, leaf = parameter.name.split(".")
            self._paths.append((path, leaf))
            self._unit.append(parameter.unit)
            # Not by `register_parameter`, which refuses names such as "step" and "apply".
            holder: Any = self
            for name in path:
                holder = holder._modules.setdefault(name, Members())
            if parameter.trainable:
                holder._parameters[leaf] = nn.Parameter(parameter.value)
            else:
                holder._buffers[leaf] = parameter.value
        self._register()

    def _open(self, library: Path) -> None:
        self._core = _runtime.Solver(library, self.seed)
        self._trains, self._statuses = self._core.trains(), self._core.statuses()
        self._layouts = {mode: tracing.Layout(self._core.signature(mode)) for mode in (False, True)}
        self._handle = uuid.uuid4().hex
        tracing.cores[self._handle] = self._core
        self.set(self._options)

    def _register(self) -> None:
        """Comes last, as any thread's optimiser may then look at the parameters."""
        with _solvers_lock:
            _solvers.add(self)

    def _values(self) -> list[Tensor]:
        values = []
        for path, leaf in self._paths:
            holder: Any = self
            for name in path:
                holder = holder._modules[name]
            # A parametrisation replaces a parameter with a property.
            value = holder._parameters.get(leaf, holder._buffers.get(leaf))
            values.append(getattr(holder, leaf) if value is None else value)
        return values

    def _request(
        self, training: bool, states: Tensors | None, seed: int | None, gradient_length: int | None
    ) -> tracing.Request:
        random = seed is None and training
        return tracing.Request(
            training,
            torch.randint(2**62, (), device="cpu")
            if random
            else torch.tensor(self.seed if seed is None else seed, device="cpu"),
            self._optimizer_step,
            states or {},
            gradient_length,
            self._values(),
            torch.is_autocast_enabled("cuda"),
        )

    def _call(self, inputs: Tensors, request: tracing.Request) -> Result:
        if torch.compiler.is_compiling():
            layout = self._layouts[request.training]
            return tracing.call(
                self._handle, layout, self._statuses, self._settings, inputs, request
            )
        return Result.of(request.run(self._core, inputs), self._statuses)

    def forward(
        self,
        inputs: Tensors | None = None,
        /,
        *,
        states: Tensors | None = None,
        seed: int | None = None,
        gradient_length: int | None = None,
        **named: Tensor,
    ) -> Result:
        """In training, one segment of the program's `train` block. Otherwise, `solve`."""
        request = self._request(self.training and self._trains, states, seed, gradient_length)
        return self._call(_by_name(inputs, named), request)

    def solve(
        self,
        inputs: Tensors | None = None,
        /,
        *,
        states: Tensors | None = None,
        seed: int | None = None,
        gradient_length: int | None = None,
        **named: Tensor,
    ) -> Result:
        """Inference, in either mode: each example iterates until it halts."""
        return self._call(
            _by_name(inputs, named), self._request(False, states, seed, gradient_length)
        )

    @torch.compiler.disable
    def init(
        self,
        inputs: Tensors | None = None,
        /,
        *,
        states: Tensors | None = None,
        seed: int | None = None,
        gradient_length: int | None = None,
        **named: Tensor,
    ) -> State:
        """Admits examples for `step`, in the module's mode."""
        request = self._request(self.training and self._trains, states, seed, gradient_length)
        return State(self._core.init(_by_name(inputs, named), request.options()), self._statuses)

    @torch.compiler.disable
    def step(self, state: State, iterations: int = 1) -> State:
        """Advances every example, halted or not, and gives the same state back."""
        state._advance(iterations)
        return state

    @property
    def optimizer_step(self) -> int:
        """What the program reads as `step` in training, for anything that it anneals."""
        return int(self._optimizer_step)

    @optimizer_step.setter
    def optimizer_step(self, step: int) -> None:
        self._optimizer_step = tracing.carrier(step)

    @property
    def options(self) -> dict[str, float]:
        """A copy of the options and settings."""
        return self._core.settings()

    @torch.compiler.disable
    def set(self, options: dict[str, float] | None = None, /, **named: float) -> Self:
        """Sets options and settings, as `--set` does."""
        try:
            for name, value in ((options or {}) | named).items():
                self._core.set(name, value)
                self._options[name] = value
        finally:
            self._settings = tracing.pack_settings(self._core, self._options)
        return self

    def load_weights(self, path: PathLike) -> Self:
        """Loads a run's folder or a safetensors file, as `--weights` does."""
        for note in self._core.load_weights(path):
            warnings.warn(note, stacklevel=2)
        self.set(self._core.assigned_options())
        for value, loaded in zip(self._values(), self._core.parameters(), strict=True):
            value.detach().copy_(loaded.value.detach())
        return self

    def save_weights(self, path: PathLike) -> None:
        """Writes a file for `load_weights` and for `--weights`."""
        self._core.save_weights(path, self._values())

    def extra_repr(self) -> str:
        return self._core.name()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_core"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        with tempfile.NamedTemporaryFile(suffix=".so") as library:
            Path(library.name).write_bytes(self._code)
            self._open(Path(library.name))
        self._register()


def _by_name(inputs: Tensors | None, named: Tensors) -> Tensors:
    if inputs is not None and not isinstance(inputs, dict):
        raise TypeError("give the inputs by name, as in solve(tokens=...)")
    joined = named if inputs is None else inputs | named
    for name, value in joined.items():
        if not isinstance(value, Tensor):
            raise TypeError(f"input '{name}' must be a tensor, and not {type(value).__name__}")
    return joined


def _after_optimizer_step(optimizer: torch.optim.Optimizer, *_: object) -> None:
    stepped = {id(value) for group in optimizer.param_groups for value in group["params"]}
    with _solvers_lock:
        solvers = list(_solvers)
    for solver in solvers:
        for value, unit in zip(solver._values(), solver._unit, strict=True):
            if id(value) in stepped and value.grad is not None:
                # A fused optimiser does not, and a `State` or a tape would then outlive the step.
                torch.autograd.graph.increment_version(value)
                if unit:
                    _runtime.Solver.normalize(value)


register_optimizer_step_post_hook(_after_optimizer_step)


def load(library: PathLike, weights: PathLike | None = None, seed: int = 0) -> Solver:
    """Opens a library that `loopc` wrote. With no weights, its parameters are drawn from `seed`."""
    solver = Solver(library, seed)
    return solver if weights is None else solver.load_weights(weights)
