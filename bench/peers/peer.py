"""What the benchmarks ask of every family's model."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from bench.config import Options, PuzzleSizes, Transformer
from bench.layers import Layer

type Tensors = dict[str, Tensor]
type Matrices = list[Tensor] | None
"""What stands in for a model's own, once masked or cast."""
type Compiler = Callable[[Callable[..., Any]], Callable[..., Any]]


def compiler(compiled: bool, dynamic: bool | None = False) -> Compiler:
    """It refuses to break a graph."""
    if not compiled:
        return lambda function: function
    return torch.compile(fullgraph=True, dynamic=dynamic)


class Batch(NamedTuple):
    tokens: Tensor
    puzzle: Tensor
    labels: Tensor

    def to(self, device: torch.device | str) -> "Batch":
        return Batch(*(tensor.to(device) for tensor in self))

    def inputs(self, sizes: Transformer) -> Tensors:
        """Those that the family's program has."""
        inputs = self._asdict()
        if not isinstance(sizes, PuzzleSizes):
            del inputs["puzzle"]
        return inputs


class Peer[State](nn.Module):
    """`forward(state, *constants)` is one iteration. Parameters come from `load_state_dict`.

    A state is a named tuple with one row for each example. The answer is read from its `z`.
    """

    sizes: Transformer
    layers: Sequence[Layer]
    layers_path: ClassVar[str] = "f"
    unit_rows: ClassVar[bool] = False
    """Whether the optimiser normalises the rows of the matrices and of the tokens' table."""
    adam_atan2: ClassVar[bool] = False
    """In place of AdamW."""
    iterations_per_call: ClassVar[int] = 4
    """When they are timed."""

    def __init__(self, options: Options, dtype: torch.dtype) -> None:
        super().__init__()
        self.options, self.dtype, self.matmul_dtype = options, dtype, dtype

    def draws(self, count: int, device: str = "cpu") -> Tensors:
        """The random numbers that start `count` examples and last a segment, named as in loop."""
        return {}

    def compared_draws(self) -> Tensors:
        """Stand-ins for what is drawn at every iteration, for comparisons with loop."""
        return {}

    def admit(self, batch: Batch, draws: Tensors) -> State:
        raise NotImplementedError

    def constants(self, batch: Batch, draws: Tensors) -> tuple[Any, ...]:
        """All that is the same at every iteration."""
        raise NotImplementedError

    def iteration(self, build: Compiler) -> Callable[..., State]:
        return build(self.forward)

    def halts(self, state: State) -> Tensor:
        raise NotImplementedError

    def read(self, state: State) -> tuple[Tensor, Tensor | None]:
        """The logits of the cells, and the Q logit if there is one."""
        raise NotImplementedError

    def compared(self, state: State) -> Tensors:
        """States and metrics, named as in loop."""
        raise NotImplementedError

    def matrices(self) -> Tensors:
        """The four matrices of each layer in turn, by the path of their module."""
        return {
            f"{self.layers_path}.{index}.{path}": matrix
            for index, layer in enumerate(self.layers)
            for path, matrix in layer.matrices().items()
        }

    def cast(self, matrices: Iterable[Tensor] | None = None) -> Matrices:
        """None if the model's own will do: Inductor freezes those, and not arguments."""
        if matrices is None and self.matmul_dtype == self.dtype:
            return None
        return [matrix.to(self.matmul_dtype) for matrix in matrices or self.matrices().values()]

    def with_matrices(self, matrices: Matrices) -> list[tuple[Layer, list[Tensor]]]:
        matrices = matrices or list(self.matrices().values())
        return [(layer, matrices[4 * i : 4 * i + 4]) for i, layer in enumerate(self.layers)]
