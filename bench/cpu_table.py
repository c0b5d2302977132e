"""loop on a CPU: beside PyTorch, where the rivals take turns, or alone."""

from collections.abc import Iterator
from functools import partial

from bench.ceilings import large_matmul
from bench.libraries import BUILDS, Libraries
from bench.memory import Entry, peak_bytes
from bench.onednn import onednn_keeps_f32
from bench.rivals import Contest, Rival, relative_difference
from bench.rows import Row
from bench.table import ROW_NAMES, Table, mebibytes, milliseconds
from bench.target import Target
from bench.timing import best_seconds, median_seconds

PEERS = {"eager": False, "torch.compile": True}
RIVALS = [*PEERS, *BUILDS]


def peer_forms(contest: Contest, compiled: bool) -> list[Rival]:
    """With each matmul library. For inference, Inductor's autotuner makes that choice itself."""
    forms = [contest.pytorch(compiled)]
    if (contest.row.training or not compiled) and onednn_keeps_f32():
        forms.append(contest.pytorch_on_onednn(compiled))
    return forms


def entry(row: Row, target: Target, libraries: Libraries, rival: str) -> Entry:
    contest = Contest(row, target, libraries)
    if rival in PEERS:
        return lambda: contest.pytorch(PEERS[rival]).work
    return lambda: contest.loop(rival).work


class CpuTable(Table):
    headings = [
        *(f"{'loop ' if name in BUILDS else ''}{name} (ms)" for name in RIVALS),
        "Speed-up",
        "Share of the matmul rate",
        "PyTorch's peak (MiB)",
        "loop's peak (MiB)",
        "Relative difference",
    ]
    builds = list(BUILDS)

    def caption(self) -> str:
        return (
            f"{ROW_NAMES}\nPyTorch's times are those with the faster of MKL and oneDNN. Its peak "
            "is torch.compile's in training, and eager's in inference.\nThe speed-up, over "
            "torch.compile, and the share are those of loop fused."
        )

    def measure(self, row: Row) -> Iterator[list[str]]:
        timings, difference = self._race(row)
        peaks = [self._peak(row, "torch.compile" if row.training else "eager")]
        peaks.append(self._peak(row, "fused"))
        yield [*timings, *map(mebibytes, peaks), f"{difference:.0e}"]

    def _race(self, row: Row) -> tuple[list[str], float]:
        """The cells about time, and the furthest that any rival is from eager PyTorch."""
        contest = Contest(row, self.target, self.libraries)
        entries = {name: peer_forms(contest, compiled) for name, compiled in PEERS.items()}
        entries |= {build: [contest.loop(build)] for build in BUILDS}
        worst = 0.0
        for name, rivals in entries.items():
            for rival in rivals:
                difference = relative_difference(rival.outputs, entries["eager"][0].outputs)
                self.require_agreement(f"{name} and eager PyTorch", difference)
                worst = max(worst, difference)

        matmul = large_matmul(self.target)
        ways = {name: [rival.work for rival in rivals] for name, rivals in entries.items()}
        per_call = best_seconds(ways | {"matmul": matmul.ways}, self.repeats)
        rate = matmul.amount / per_call["matmul"]
        seconds = {name: per_call[name] / contest.units_per_call for name in RIVALS}
        return [
            *(milliseconds(seconds[name]) for name in RIVALS),
            f"{seconds['torch.compile'] / seconds['fused']:.2f}",
            f"{contest.flops / rate / seconds['fused']:.0%}",
        ], worst

    def _peak(self, row: Row, rival: str) -> int:
        prepare = partial(entry, row, self.target, self.libraries, rival)
        return peak_bytes(prepare, compiles=PEERS.get(rival, False))


class QuickTable(Table):
    headings = ["loop (ms)", "Share of the matmul rate"]

    def caption(self) -> str:
        return f"{ROW_NAMES}\nOne large matmul runs at {self.matmul_rate / 1e9:.0f} GFLOP/s."

    def measure(self, row: Row) -> Iterator[list[str]]:
        contest = Contest(row, self.target, self.libraries)
        per_call = median_seconds({"loop": contest.loop("fused").work}, self.repeats)["loop"]
        seconds = per_call / contest.units_per_call
        yield [milliseconds(seconds), f"{contest.flops / self.matmul_rate / seconds:.0%}"]
