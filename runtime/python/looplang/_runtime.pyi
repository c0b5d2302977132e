"""The C++ runtime, as `looplang`, tests and benchmarks drive it. Internal, so it may change.

`inputs` and `states` map names to tensors with one row for each example, of any numeric type and
on any device. Results come back on the CPU, unless a method says otherwise.
Inputs that a routine never reads may be left out, and `solve` ignores targets. Given states replace
those that the program starts from. Row i is example i, unless `examples` says otherwise: that
index selects random numbers and rows of supplied draws. Misuse raises RuntimeError.
"""

import os
from collections.abc import Callable
from typing import Literal

from torch import Tensor

type Tensors = dict[str, Tensor]

def set_threads(count: int) -> None:
    """Sizes the thread pool, which is PyTorch's own."""

def threads() -> int: ...

class Model:
    """A compiled library with its parameters, options and settings."""

    def __init__(
        self,
        library: str | os.PathLike[str],
        seed: int = 0,
        device: str = "cpu",
        precision: Literal["bf16", "f32"] | None = None,
        simulator: str | os.PathLike[str] | None = None,
    ) -> None:
        """Loads a library. `seed` sets the initial parameters and every later random draw.

        `device` is "cpu", "cuda" or "cuda:N". The precision is f32 on the CPU, and by default bf16
        on a GPU. A `simulator`, built for this library and precision, stands in for the GPU,
        whatever `device` says: the GPU path then runs on CPU tensors.
        """

    def parameters(self) -> Tensors:
        """The live tensors, on the model's device: autograd leaves, which require a gradient if
        they have an optimiser."""

    def set_parameter(self, name: str, value: Tensor) -> None:
        """Copies `value`, which must have the parameter's shape."""

    def set(self, name: str, value: float) -> None:
        """Sets an option, overrides a setting (`batch`, `steps`, `cap`, `segment_length`,
        `max_segments`, `ema`, ...) or sets a scalar parameter."""

    def options(self) -> dict[str, float]: ...
    def anatomy(self) -> dict[str, str]:
        """The names that `inject`, `block` and `damp` bind, the damped state's `geometry`, and the
        kind of `loop`."""

    def reseeded(self, seed: int) -> Model:
        """A copy that shares the parameters. What `set` changes is its own."""

    def sizes(self) -> dict[str, str]:
        """As source would write them."""

    def load_weights(self, path: str | os.PathLike[str]) -> list[str]:
        """Does what `--weights` does, and gives the notes."""

    def save_weights(self, path: str | os.PathLike[str], notes: dict[str, str]) -> None:
        """Writes the parameters and the options that were set. `notes` join the file's recipe."""

    def settings(self, step: int = 1) -> dict[str, float]:
        """Every setting at an optimiser step, overrides included."""

    def draws(self, routine: Literal["solve", "train"]) -> dict[str, list[int]]:
        """The name and shape of each random draw in a routine."""

    def supply_draw(self, name: str, values: Tensor) -> None:
        """Replaces a draw's numbers (for `uniform`, those in [0, 1)). `values` has the draw's
        shape, or a leading axis as well to give each example its own (in `solve`, each restart of
        each). A draw that is made at every iteration gets the same numbers each time."""

    def clear_draws(self) -> None: ...

class Results:
    """Copies of what a batch holds, one row for each example."""

    @property
    def readouts(self) -> Tensors: ...
    @property
    def metrics(self) -> Tensors: ...
    @property
    def states(self) -> Tensors: ...
    @property
    def halts(self) -> Tensors:
        """Each halt condition as of the last iteration; nonzero where it holds."""

    @property
    def loss(self) -> Tensor:
        """Each example's loss, not divided by the batch size. None outside training."""

class Slots:
    """A batch that is iterated by hand, with halting off."""

    def __init__(
        self, model: Model, inputs: Tensors, states: Tensors = {}, training: bool = False
    ) -> None:
        """Admits the examples to the `solve` routine, or to `train` if `training`.

        Set options, parameters and draws first: the slots do not follow later changes.
        """

    def step(self, iterations: int = 1) -> None:
        """Returns when the device has finished."""

    def state(self, name: str) -> Tensor: ...
    def set_state(self, name: str, value: Tensor) -> None: ...
    def read(self) -> Results:
        """Runs the readout. Iteration can go on afterwards."""

class Solution:
    @property
    def readouts(self) -> Tensors: ...
    @property
    def metrics(self) -> Tensors: ...
    @property
    def iterations(self) -> list[int]:
        """Of all an example's restarts."""

    @property
    def restart(self) -> list[int]:
        """Which restart was chosen. Everything but `iterations` is that one's."""

    @property
    def status(self) -> list[str]:
        """The first halt that fired, else "capped"; "non-finite" if a readout is."""

def solve(
    model: Model, inputs: Tensors, states: Tensors = {}, batch: int | None = None
) -> Solution:
    """Iterates each example until it halts, with at most `batch` in flight: by default 64 on the
    CPU and 768 on a GPU."""

def segment(
    model: Model,
    inputs: Tensors,
    states: Tensors = {},
    step: int = 1,
    gradient_length: int | None = None,
) -> Results:
    """One training segment of `segment_length` iterations, as one autograd node.

    Gradients flow from `loss` and `readouts` to `model.parameters()` and to float inputs.
    If `states` are given, none flows through the initial state.
    """

class Trainer:
    """The training loop over persistent slots. It updates the model's parameters in place."""

    def __init__(self, model: Model, micro_batch: int | None = None) -> None:
        """Reads the settings `batch` and `ema`, and starts the EMA from the current parameters."""

    def step(self, inputs: Tensors, states: Tensors = {}, examples: list[int] = []) -> float:
        """One segment and one optimiser step; gives the loss divided by the batch size.

        Row i is offered to slot i, which takes it, with its `states`, only if it has halted.
        A GPU may still be running the optimiser on return, on PyTorch's current stream.
        """

    @property
    def steps_done(self) -> int: ...
    def results(self) -> Results:
        """What each slot held at the end of the last segment."""

    def halted(self) -> list[bool]:
        """Which slots will take a new example, by a halt condition or by `max_segments`."""

    def examples(self) -> list[int]:
        """The example that each slot held in the last segment."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a checkpoint, which any device can restore."""

    def restore(self, path: str | os.PathLike[str]) -> None: ...
    def gradients(self) -> Tensors:
        """The last step's gradient for each trained parameter."""

    def ema(self) -> Tensors:
        """The weights that evaluation uses: the EMA where there is one, else the parameter."""

class Peers:
    """The processes that share a command. `all_reduce` sums in place, and `all_gather` stacks."""

    def __init__(
        self,
        rank: int,
        size: int,
        all_reduce: Callable[[Tensor], object],
        all_gather: Callable[[Tensor], Tensor],
    ) -> None: ...

def run_command(arguments: list[str], peers: Peers = ...) -> int:
    """Runs the `loop` command in this process, and gives its exit status."""

class Inference:
    """A model, weights and data, as `loop eval` opens them if `scored`, or else `loop solve`."""

    def __init__(
        self,
        library: str,
        data: str,
        weights: str | None,
        assignments: list[str],
        seed: int,
        threads: int | None,
        device: str,
        precision: str | None,
        simulator: str | None,
        limit: int | None,
        scored: bool,
    ) -> None: ...
    @property
    def model(self) -> Model: ...
    def kind(self) -> str: ...
    def origin(self, index: int, /) -> bytes: ...
    def choose(self, limit: int | None, sample: int | None, /) -> list[int]: ...
    def inputs(self, indices: list[int], with_labels: bool = False) -> Tensors: ...
    def predict(
        self, model: Model, indices: list[int], batch: int | None, scored: bool, /
    ) -> list[str]:
        """A line of JSON for each example, in any order."""

class Tracer:
    """Examples in the `trace` routine, with halting off. `ids` select their random numbers."""

    def __init__(
        self, model: Model, inputs: Tensors, states: Tensors, ids: list[int], /
    ) -> None: ...
    @staticmethod
    def shapes(model: Model, only_states: bool = False) -> dict[str, list[int]]:
        """Of every value that has a name."""

    def step(self, iterations: int = 1) -> None: ...
    def states(self) -> Tensors: ...
    def set_states(self, states: Tensors, /) -> None: ...
    def exact(self, inference: Inference, /) -> list[bool]: ...
    def endings(self, at_cap: bool) -> dict[int, str]:
        """The status of each row that has halted, or with `at_cap` of every row."""

    def values(self, names: list[str], /) -> Tensors: ...

# What follows is <loop/Solver.h>, which documents it.

type Shapes = dict[str, list[int]]

class CallOptions:
    def __init__(
        self,
        training: bool,
        seed: int,
        optimizer_step: int,
        states: Tensors,
        gradient_length: int | None,
        parameters: list[Tensor],
        settings: dict[str, float] | None,
        bf16: bool,
    ) -> None: ...

class Result:
    readouts: Tensors
    metrics: Tensors
    states: Tensors
    loss: Tensor | None
    iterations: Tensor
    status: Tensor

class Run:
    def step(self, iterations: int, /) -> None: ...
    def read(self) -> Result: ...

class Parameter:
    name: str
    value: Tensor
    trainable: bool
    unit: bool

class Signature:
    inputs: Shapes
    readouts: Shapes
    metrics: Shapes
    states: Shapes
    only_scored: list[str]

class Solver:
    def __init__(self, library: str | os.PathLike[str], seed: int, /) -> None: ...
    def name(self) -> str: ...
    def parameters(self) -> list[Parameter]: ...
    def signature(self, training: bool, /) -> Signature: ...
    def statuses(self) -> list[str]: ...
    def trains(self) -> bool: ...
    def settings(self) -> dict[str, float]: ...
    def set(self, name: str, value: float, /) -> None: ...
    def assigned_options(self) -> dict[str, float]: ...
    def load_weights(self, path: str | os.PathLike[str], /) -> list[str]: ...
    def save_weights(self, path: str | os.PathLike[str], parameters: list[Tensor], /) -> None: ...
    @staticmethod
    def normalize(parameter: Tensor, /) -> None: ...
    def simulate_gpu(self, simulator: str | os.PathLike[str], /) -> None: ...
    def solve(self, inputs: Tensors, options: CallOptions, /) -> Result: ...
    def init(self, inputs: Tensors, options: CallOptions, /) -> Run: ...
    def segment(self, inputs: Tensors, options: CallOptions, /) -> Result: ...
