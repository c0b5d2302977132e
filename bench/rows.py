"""What the benchmark measures."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from bench.config import FprmSizes, Sizes, Transformer, TrmSizes, UfmSizes
from bench.libraries import BUILDS, ROOT, Libraries, size_flags
from bench.losses import softmax_loss, stablemax_loss
from bench.training import Loss


@dataclass(frozen=True)
class Subject:
    name: str
    source: str
    sizes: Transformer
    cell_loss: Loss = stablemax_loss
    resized: tuple[str, ...] = ()
    """The sizes that differ from the source's own."""

    @property
    def flags(self) -> list[str]:
        return size_flags({name: getattr(self.sizes, name) for name in self.resized})

    def library(self, libraries: Libraries, build: str) -> Path:
        return libraries.get(ROOT / self.source, *self.flags, *BUILDS[build])

    def resize(self, name: str, **sizes: Any) -> "Subject":
        resized = tuple(dict.fromkeys([*self.resized, *sizes]))
        return replace(self, name=name, sizes=replace(self.sizes, **sizes), resized=resized)


@dataclass(frozen=True)
class Row:
    subject: Subject
    work: Literal["iterate", "train", "solve"]
    batch: int

    @property
    def training(self) -> bool:
        return self.work == "train"

    @property
    def name(self) -> str:
        return f"{self.subject.name}-{self.work}-{self.batch}"

    def matches(self, pattern: str) -> bool:
        """Whether a glob fits some run of the name's words."""
        return fnmatchcase(f"-{self.name}-", f"*-{pattern}-*")


def rows(subject: Subject, iterate: Iterable[int] = (), train: Iterable[int] = ()) -> list[Row]:
    iterated = [Row(subject, "iterate", batch) for batch in iterate]
    return iterated + [Row(subject, "train", batch) for batch in train]


def small(family: str, source: str, sizes: Transformer) -> Subject:
    sizes = replace(sizes, d=64, heads=4, hidden=128, prefix=0)
    return Subject(f"{family}-small", f"examples/{source}.loop", sizes, softmax_loss)


def published(name: str, source: str, sizes: Transformer) -> Subject:
    return Subject(name, f"examples/published/{source}.loop", sizes)


ODD: dict[str, Any] = dict(d=96, heads=6, hidden=256, cells=49, prefix=1, positions="grid_angles")
MAZES: dict[str, Any] = dict(vocab=6, cells=900)

DEMO = small("sfprm", "sudoku", Sizes(positions="grid_angles", state_dropout=0, weight_dropout=0))
SFPRM_ODD = DEMO.resize("sfprm-odd", **ODD)
SFPRM = Subject("sfprm-published", "examples/sfprm.loop", Sizes())
SFPRM_MAZE = published(
    "sfprm-maze", "sfprm_maze", Sizes(**MAZES, convolution="causal", learn_lambda=True)
)

FPRM_SMALL = small("fprm", "sudoku_fprm", FprmSizes(positions="box_angles", output_norm=True))
FPRM_ODD = FPRM_SMALL.resize("fprm-odd", **ODD)
FPRM = published("fprm-published", "fprm_sudoku", FprmSizes())

UFM_SMALL = small(
    "ufm", "sudoku_ufm", UfmSizes(positions="box_angles", time_features=16, train_steps=8, drop=0)
)
UFM = published("ufm-published", "ufm_sudoku", UfmSizes())
UFM_MAZE = published("ufm-maze", "ufm_maze", UfmSizes(**MAZES))

TRM_SMALL = small(
    "trm", "sudoku_trm", TrmSizes(positions="box_angles", high_cycles=2, low_cycles=4)
)
TRM = published("trm-published", "trm_sudoku", TrmSizes(mixer=True))
TRM_MAZE = published("trm-maze", "trm_maze", TrmSizes(**MAZES, low_cycles=4))

CPU_ROWS = [
    *rows(DEMO, iterate=[1, 64, 512], train=[16]),
    *rows(SFPRM_ODD, iterate=[1, 64], train=[16]),
    *rows(SFPRM, iterate=[1, 16], train=[16]),
    *rows(SFPRM_MAZE, iterate=[1], train=[2]),
    *rows(FPRM_SMALL, iterate=[1, 64], train=[16]),
    *rows(FPRM_ODD, iterate=[64]),
    *rows(FPRM, iterate=[1, 16], train=[16]),
    *rows(UFM_SMALL, iterate=[1, 64], train=[16]),
    *rows(UFM, iterate=[1, 16], train=[4, 16]),
    *rows(UFM_MAZE, iterate=[1]),
    *rows(TRM_SMALL, iterate=[1, 64], train=[16]),
    *rows(TRM, iterate=[1, 16], train=[4, 16]),
    *rows(TRM_MAZE, iterate=[1]),
]
# Even in f32, SFPRM's tape is at most about 53 GiB for either rival at these batches.
GPU_ROWS = [
    *rows(SFPRM, iterate=[768]),
    *rows(SFPRM_MAZE, iterate=[96]),
    *rows(SFPRM, iterate=[1], train=[768]),
    *rows(SFPRM_MAZE, train=[96]),
    *rows(FPRM, iterate=[768], train=[256]),
    *rows(UFM, iterate=[768], train=[256]),
    *rows(TRM, train=[256]),  # In bf16 its states move by a fifth, so only a loss can be compared.
]
SCALING_ROWS = [
    *rows(DEMO, iterate=[64], train=[16]),
    Row(DEMO, "solve", 200),
    *rows(SFPRM, iterate=[2], train=[2]),
    Row(SFPRM, "solve", 4),
]
BUNDLED = list(dict.fromkeys([DEMO, *(row.subject for row in GPU_ROWS)]))
