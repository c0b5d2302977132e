"""loop beside PyTorch on a CPU, where the rivals take turns."""

from collections.abc import Iterator

from bench.ceilings import large_matmul
from bench.libraries import BUILDS
from bench.onednn import onednn_keeps_f32
from bench.rivals import Contest, Rival, relative_difference
from bench.rows import Row
from bench.table import ROW_NAMES, Table, milliseconds
from bench.timing import best_seconds

PEERS = {"eager": False, "torch.compile": True}
RIVALS = [*PEERS, *BUILDS]
BASELINES = [name for name in RIVALS if name != "fused"]


def peer_forms(contest: Contest, compiled: bool) -> list[Rival]:
    """With each matmul library. For inference, Inductor's autotuner makes that choice itself."""
    forms = [contest.pytorch(compiled)]
    if (contest.row.training or not compiled) and onednn_keeps_f32():
        forms.append(contest.pytorch_on_onednn(compiled))
    return forms


class CpuTable(Table):
    headings = [
        *(f"{'loop ' if name in BUILDS else ''}{name} (ms)" for name in RIVALS),
        *(f"Speed-up over {name}" for name in BASELINES),
        "Share of the matmul rate",
    ]

    def caption(self) -> str:
        return (
            f"{ROW_NAMES}\nPyTorch's times are those with the faster of MKL and oneDNN.\n"
            "The speed-ups and the share are those of loop fused."
        )

    def measure(self, row: Row) -> Iterator[list[str]]:
        contest = Contest(row, self.target, self.libraries)
        entries = {name: peer_forms(contest, compiled) for name, compiled in PEERS.items()}
        entries |= {build: [contest.loop(build)] for build in BUILDS}
        for name, rivals in entries.items():
            for rival in rivals:
                difference = relative_difference(rival.outputs, entries["eager"][0].outputs)
                self.require_agreement(f"{name} and eager PyTorch", difference)

        matmul = large_matmul(self.target)
        ways = {name: [rival.work for rival in rivals] for name, rivals in entries.items()}
        per_call = best_seconds(ways | {"matmul": matmul.ways}, self.repeats)
        rate = matmul.amount / per_call["matmul"]
        seconds = {name: per_call[name] / contest.units_per_call for name in RIVALS}
        yield [
            *(milliseconds(seconds[name]) for name in RIVALS),
            *(f"{seconds[name] / seconds['fused']:.2f}" for name in BASELINES),
            f"{contest.flops / rate / seconds['fused']:.0%}",
        ]
