"""What a solver gives back."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import register_pytree_node

from looplang import _runtime

type Tensors = dict[str, Tensor]


# A dataclass, so that DistributedDataParallel can find the tensors in it.
@dataclass(eq=False, repr=False)
class Result:
    """Each readout is an attribute, and an item too. All have a first axis for the examples."""

    readouts: Tensors
    metrics: Tensors
    states: Tensors
    """Constants, to go on from. `solve` gives none."""
    loss: Tensor | None
    """Each example's, by the program's `train` block, if its targets were given."""
    iterations: Tensor
    _status_codes: Tensor
    _statuses: list[str]

    @staticmethod
    def of(found: _runtime.Result, statuses: list[str]) -> "Result":
        return Result(
            found.readouts,
            found.metrics,
            found.states,
            found.loss,
            found.iterations,
            found.status,
            statuses,
        )

    @property
    def status(self) -> list[str]:
        """The program's first halt that held, or else "capped" or "running"; or "non-finite"."""
        return [self._statuses[code] for code in self._status_codes.tolist()]

    def __getattr__(self, name: str) -> Tensor:
        readouts = self.__dict__.get("readouts", {})
        if name not in readouts:
            raise AttributeError(f"there is no readout '{name}'; there are: {', '.join(readouts)}")
        return readouts[name]

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name) if name in ("iterations", "status") else self.readouts[name]

    def __repr__(self) -> str:
        shapes = (f"{name}={list(value.shape)}" for name, value in self.readouts.items())
        return f"Result({', '.join(shapes)})"


# With a static graph, DistributedDataParallel looks for them in this way instead.
register_pytree_node(
    Result,
    lambda r: (
        [r.readouts, r.metrics, r.states, r.loss, r.iterations, r._status_codes],
        r._statuses,
    ),
    lambda values, statuses: Result(*[*values, statuses]),
    serialized_type_name="looplang.Result",
)


class State:
    """Examples that `Solver.step` advances in place. It has the attributes of a `Result`."""

    def __init__(self, run: _runtime.Run, statuses: list[str]) -> None:
        self._run, self._statuses = run, statuses
        # One with gradients, and one without.
        self._results: dict[bool, Result] = {}

    def _advance(self, iterations: int) -> None:
        self._results.clear()
        self._run.step(iterations)

    @torch.compiler.disable
    def read(self) -> Result:
        """The results as they now stand, which later steps do not change."""
        recording = torch.is_grad_enabled()
        if recording not in self._results:
            self._results[recording] = Result.of(self._run.read(), self._statuses)
        return self._results[recording]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.read(), name)

    def __getitem__(self, name: str) -> Any:
        return self.read()[name]
