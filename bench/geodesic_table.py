"""Geodesic kernels against the copy bandwidth and against unfused, as `loop bench` times them."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from looplang import _runtime as runtime

from bench.ceilings import large_copy
from bench.commands import output_of
from bench.cuda import release_memory
from bench.libraries import BUILDS
from bench.peers.load import options_of
from bench.plan import geodesic_launches
from bench.rows import Row
from bench.table import ROW_NAMES, Table, milliseconds
from bench.timing import SAMPLE_SECONDS


@dataclass
class Traffic:
    bytes: int = 0
    seconds: float = 0


class GeodesicTable(Table):
    headings = [
        "Pass",
        "Moved (MB)",
        "Fused (ms)",
        "Unfused (ms)",
        "Speed-up",
        "Share of the copy bandwidth",
    ]
    builds = list(BUILDS)

    @cached_property
    def bandwidth(self) -> float:
        rate = large_copy(self.target).rate(self.repeats)
        if self.target.is_gpu:
            release_memory()
        return rate

    def caption(self) -> str:
        return (
            f"{ROW_NAMES}\nOnly its geodesic kernels count, and only the bytes of each example.\n"
            "A row without any has no line. "
            f"One large copy reads and writes {self.bandwidth / 1e9:.0f} GB/s."
        )

    def measure(self, row: Row) -> Iterator[list[str]]:
        fused, unfused = self._traffic(row, "fused"), self._traffic(row, "unfused")
        for direction, traffic in fused.items():
            yield [
                direction,
                f"{traffic.bytes / 1e6:.1f}",
                milliseconds(traffic.seconds),
                milliseconds(unfused[direction].seconds),
                f"{unfused[direction].seconds / traffic.seconds:.2f}",
                f"{traffic.bytes / traffic.seconds / self.bandwidth:.0%}",
            ]

    def _traffic(self, row: Row, build: str) -> dict[str, Traffic]:
        """A kernel that runs both forward and backward has its time split by its launches."""
        library = row.subject.library(self.libraries, build)
        options = options_of(runtime.Model(library, device="cpu"))
        launches = geodesic_launches(library, self.target, row.training, options)
        kernel_ms = self._kernel_milliseconds(library, row)
        totals = Counter(launch.kernel for launch in launches.elements())
        by_direction: dict[str, Traffic] = {}
        for launch, count in launches.items():
            direction = "backward" if launch.backward else "forward"
            traffic = by_direction.setdefault(direction, Traffic())
            traffic.bytes += count * row.batch * launch.example_bytes
            traffic.seconds += kernel_ms[launch.kernel] / 1e3 * count / totals[launch.kernel]
        return by_direction

    def _kernel_milliseconds(self, library: Path, row: Row) -> Counter[str]:
        command = [
            *("loop", "bench", str(library), "--json", f"--batch={row.batch}"),
            *(f"--device={self.target.device}", f"--precision={self.target.precision}"),
            *(f"--threads={runtime.threads()}", f"--seconds={self.repeats * SAMPLE_SECONDS}"),
            *([] if row.training else ["--no-train"]),
        ]
        key = "train_step_kernels_ms" if row.training else "iteration_kernels_ms"
        return Counter(json.loads(output_of(*command))[key])
