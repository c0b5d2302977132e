"""What the benchmark's tables share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from bench.ceilings import large_matmul
from bench.libraries import Libraries
from bench.rivals import TOLERANCES
from bench.rows import Row
from bench.target import Target

ROW_NAMES = "A row is FAMILY-SIZE-WORK-BATCH: an iteration, or a training step with its optimisers."


@dataclass
class Table(ABC):
    target: Target
    libraries: Libraries
    repeats: int

    headings: ClassVar[list[str]]
    """Of the columns after the row's name."""
    builds: ClassVar[list[str]] = ["fused"]
    """Of each row's program."""

    @cached_property
    def matmul_rate(self) -> float:
        return large_matmul(self.target).rate(self.repeats)

    @abstractmethod
    def caption(self) -> str: ...

    @abstractmethod
    def measure(self, row: Row) -> Iterator[list[str]]:
        """The cells of each of the row's lines. Raises RuntimeError if the row fails."""

    def require_agreement(self, rivals: str, difference: float) -> None:
        if not difference <= TOLERANCES[self.target.precision]:
            raise RuntimeError(f"the outputs of {rivals} differ by {difference:.2g}")


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:.{3 if seconds < 1e-4 else 2 if seconds < 0.01 else 1}f}"


def mebibytes(count: int) -> str:
    return f"{count / 2**20:.{1 if count < 100 * 2**20 else 0}f}"
