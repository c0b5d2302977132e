"""The sizes and options of the stdlib's solvers, under their names and with their defaults."""

from dataclasses import dataclass
from typing import Literal

type Positions = Literal["sequence_angles", "grid_angles", "box_angles", "ufm_angles"]


@dataclass(frozen=True)
class Transformer:
    """What `loopc -D` sets in every family. Operations are those of one example."""

    vocab: int = 11
    cells: int = 81
    prefix: int = 16
    d: int = 512
    heads: int = 8
    layers: int = 2
    hidden: int = 1536
    positions: Positions = "sequence_angles"

    @property
    def tokens(self) -> int:
        return self.prefix + self.cells

    def layer_flops(self, queries: int, keys: int) -> int:
        per_query = 2 * self.d**2 + 3 * self.d * self.hidden + 2 * keys * self.d
        return 2 * (queries * per_query + keys * 2 * self.d**2)

    @property
    def iteration_flops(self) -> int:
        """Of the matmuls and attention."""
        return self.layers * self.layer_flops(self.tokens, self.tokens)

    @property
    def backward_flops(self) -> int:
        """What differentiating an iteration adds."""
        return 2 * self.iteration_flops


@dataclass(frozen=True)
class PuzzleSizes(Transformer):
    """Of a family whose prefix begins with a row for each puzzle."""

    puzzles: int = 1


@dataclass(frozen=True)
class Sizes(PuzzleSizes):
    """SFPRM's."""

    convolution: Literal["none", "causal", "grid"] = "none"
    learn_lambda: bool = False
    read_best: bool = False
    state_dropout: float = 0.1
    weight_dropout: float = 0.1


@dataclass(frozen=True)
class FprmSizes(PuzzleSizes):
    convolution: Literal["causal", "grid"] = "grid"
    output_norm: bool = False


@dataclass(frozen=True)
class TrmSizes(PuzzleSizes):
    mixer: bool = False
    mixer_hidden: int = 512
    high_cycles: int = 3
    low_cycles: int = 6

    def layer_flops(self, queries: int, keys: int) -> int:
        if self.mixer:
            return 6 * self.d * self.tokens * (self.mixer_hidden + self.hidden)
        return super().layer_flops(queries, keys)

    @property
    def iteration_flops(self) -> int:
        return self.high_cycles * (self.low_cycles + 1) * super().iteration_flops

    @property
    def backward_flops(self) -> int:
        return super().backward_flops // self.high_cycles


@dataclass(frozen=True)
class UfmSizes(Transformer):
    d: int = 448
    hidden: int = 1280
    positions: Positions = "ufm_angles"
    time_features: int = 256
    train_steps: int = 24
    drop: float = 0.1

    @property
    def iteration_flops(self) -> int:
        """The last layer needs only the keys and values of the prompt."""
        rows = self.tokens + self.cells
        last = self.layer_flops(self.cells, rows) + 2 * self.cells * self.d**2
        return (self.layers - 1) * self.layer_flops(rows, rows) + last


@dataclass(frozen=True)
class Options:
    """What `--set` sets, in any family. `lambda_` is loop's `lambda`. The defaults are SFPRM's."""

    cap: int = 35000
    tolerance: float = 0.01
    min_step: float = 1e-3
    patience: int = 5
    train_decay: float = 0.9
    solve_decay: float = 0.99
    lambda_: float = 0.1
    exploration: float = 0.0
    flow_steps: int = 0
    sigma: float = 0.0
    t0_first: float = 0.0

    lr: float = 1e-3
    muon_lr: float = 5e-3
    """Zero for a recipe without Muon."""
    puzzle_lr: float = 1e-3
    weight_decay: float = 0.1
    puzzle_decay: float = 0.0
    clip: float = 0.0
    q_weight: float = 0.0
    smoothing: float = 0.0
    segment_length: int = 6
    gradient_length: int | None = None
    max_segments: int = 12
    ema: float = 0.999

    @property
    def taped_iterations(self) -> int:
        """How many of a segment's last iterations are differentiated."""
        return min(self.segment_length, self.gradient_length or self.segment_length)
