"""loop beside torch.compile with CUDA graphs. Each rival has the GPU's memory to itself."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch

from bench.cuda import release_memory
from bench.peers.peer import Tensors
from bench.rivals import Contest, Rival, relative_difference
from bench.rows import Row
from bench.table import ROW_NAMES, Table, milliseconds
from bench.timing import median_seconds


class Result(NamedTuple):
    outputs: Tensors
    seconds: float
    peak_bytes: int


class GpuTable(Table):
    headings = [
        "torch.compile (ms)",
        "loop (ms)",
        "Speed-up",
        "Share of the matmul rate",
        "torch.compile's peak (GiB)",
        "loop's peak (GiB)",
        "Relative difference",
    ]

    def caption(self) -> str:
        return (
            f"{ROW_NAMES}\nPyTorch replays a CUDA graph. A peak is the memory that a rival "
            f"reserves once warm.\nOne large matmul runs at {self.matmul_rate / 1e12:.0f} TFLOP/s."
        )

    def measure(self, row: Row) -> Iterator[list[str]]:
        contest = Contest(row, self.target, self.libraries)
        ours = self._alone(lambda: contest.loop("fused"), contest.units_per_call)
        peer = self._alone(lambda: contest.pytorch(compiled=True), contest.units_per_call)
        difference = relative_difference(ours.outputs, peer.outputs)
        yield [
            *(milliseconds(result.seconds) for result in (peer, ours)),
            f"{peer.seconds / ours.seconds:.2f}",
            f"{contest.flops / self.matmul_rate / ours.seconds:.0%}",
            *(f"{result.peak_bytes / 2**30:.2f}" for result in (peer, ours)),
            f"{difference:.1e}",
        ]
        self.require_agreement("loop and torch.compile", difference)

    def _alone(self, enter: Callable[[], Rival], units_per_call: int) -> Result:
        others = release_memory()
        outputs, work = enter()
        work()
        # Compiling, tuning and supplied draws count against nobody. Reserved memory, unlike
        # allocated memory, includes what a graph needs while it replays.
        release_memory()
        seconds = median_seconds({"rival": work}, self.repeats)["rival"] / units_per_call
        return Result(outputs, seconds, torch.cuda.max_memory_reserved() - others)
