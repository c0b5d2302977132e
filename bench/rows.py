"""What the benchmark measures."""

from dataclasses import dataclass, replace
from pathlib import Path

from bench.config import Sizes
from bench.libraries import BUILDS, ROOT, Libraries, size_flags
from bench.losses import softmax_loss, stablemax_loss
from bench.training import Loss


@dataclass(frozen=True)
class Subject:
    name: str
    source: str
    sizes: Sizes
    cell_loss: Loss
    resized: bool = False
    """Whether `sizes` differ from the source's own."""

    @property
    def flags(self) -> list[str]:
        return size_flags(self.sizes) if self.resized else []

    def library(self, libraries: Libraries, build: str) -> Path:
        return libraries.get(ROOT / self.source, *self.flags, *BUILDS[build])


@dataclass(frozen=True)
class Row:
    subject: Subject
    training: bool
    batch: int

    @property
    def name(self) -> str:
        return f"{self.subject.name}-{'train' if self.training else 'iterate'}-{self.batch}"


DEMO_SIZES = Sizes(
    d=64, heads=4, hidden=128, prefix=0, positions="grid_angles", state_dropout=0, weight_dropout=0
)
ODD_SIZES = replace(DEMO_SIZES, d=96, heads=6, hidden=256, cells=49, prefix=1)
MAZE_SIZES = Sizes(vocab=6, cells=900, convolution="causal", learn_lambda=True)
DEMO = Subject("demo", "examples/sudoku.loop", DEMO_SIZES, softmax_loss)
ODD = Subject("odd", "examples/sudoku.loop", ODD_SIZES, softmax_loss, resized=True)
PUBLISHED = Subject("published", "examples/sfprm.loop", Sizes(), stablemax_loss)
MAZE = Subject("maze", "stdlib/sfprm.loop", MAZE_SIZES, stablemax_loss, resized=True)
SUBJECTS = [DEMO, ODD, PUBLISHED, MAZE]

CPU_ROWS = [
    Row(subject, training, batch)
    for subject, large, trained in [(DEMO, 64, 16), (ODD, 64, 16), (PUBLISHED, 16, 8)]
    for training, batch in [(False, 1), (False, large), (True, trained)]
]
# Even in f32, a segment's tape is at most about 53 GiB for either rival at these batches.
GPU_ROWS = [
    Row(PUBLISHED, False, 768),
    Row(MAZE, False, 96),
    Row(PUBLISHED, False, 1),
    Row(PUBLISHED, True, 768),
    Row(MAZE, True, 96),
]
