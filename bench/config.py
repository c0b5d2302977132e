"""The sizes and options of stdlib/sfprm.loop, under its names and with its defaults."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Sizes:
    """What `loopc -D` sets."""

    vocab: int = 11
    cells: int = 81
    prefix: int = 16
    puzzles: int = 1
    d: int = 512
    heads: int = 8
    layers: int = 2
    hidden: int = 1536
    positions: Literal["sequence_angles", "grid_angles"] = "sequence_angles"
    convolution: Literal["none", "causal", "grid"] = "none"
    learn_lambda: bool = False
    read_best: bool = False
    state_dropout: float = 0.1
    weight_dropout: float = 0.1

    @property
    def tokens(self) -> int:
        return self.prefix + self.cells

    @property
    def iteration_flops(self) -> int:
        """Of the matmuls and attention in one iteration of one example."""
        per_token = 4 * self.d**2 + 3 * self.d * self.hidden + 2 * self.tokens * self.d
        return 2 * self.layers * self.tokens * per_token


@dataclass(frozen=True)
class Options:
    """What `--set` sets. `lambda_` is loop's `lambda`."""

    tolerance: float = 0.01
    min_step: float = 1e-3
    patience: int = 5
    train_decay: float = 0.9
    solve_decay: float = 0.99
    lambda_: float = 0.1
    lr: float = 1e-3
    muon_lr: float = 5e-3
    puzzle_lr: float = 1e-3
    weight_decay: float = 0.1
    puzzle_decay: float = 0.0
    q_weight: float = 0.0
    segment_length: int = 6
    max_segments: int = 12
    ema: float = 0.999
