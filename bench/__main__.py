"""Times loop beside PyTorch, in f32 on the same weights and inputs, and prints a Markdown table."""

import argparse
import platform
import re
import sys
import tempfile
import warnings
from fnmatch import fnmatchcase
from pathlib import Path

import torch
from looplang import _runtime as runtime

from bench.libraries import BUILDS
from bench.rows import PEERS, ROWS, Measurement, Mismatch

RIVALS = [*PEERS, *BUILDS]
BASELINES = [name for name in RIVALS if name != "fused"]
HEADINGS = [
    "Row",
    *(f"{'loop ' if name in BUILDS else ''}{name} (ms)" for name in RIVALS),
    *(f"Speed-up over {name}" for name in BASELINES),
    "Share of the matmul rate",
]


def cpu_name() -> str:
    match = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return match[1] if match else platform.machine()


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def figures(measurement: Measurement) -> list[str]:
    seconds, fused = measurement.seconds, measurement.seconds["fused"]
    return [
        *(f"{1e3 * seconds[name]:.{2 if seconds[name] < 0.01 else 1}f}" for name in RIVALS),
        *(f"{seconds[name] / fused:.2f}" for name in BASELINES),
        f"{measurement.matmul_seconds / fused:.0%}",
    ]


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def main() -> None:
    names = ", ".join(row.name for row in ROWS)
    parser = argparse.ArgumentParser(prog="dev bench", description=__doc__)
    parser.add_argument("rows", nargs="*", default=[""], help=f"prefixes or globs of: {names}")
    parser.add_argument("--repeats", type=positive, default=9, help="turns for each rival")
    parser.add_argument("--threads", type=positive, default=runtime.threads())
    arguments = parser.parse_args()

    chosen = set()
    for pattern in arguments.rows:
        matches = [row for row in ROWS if fnmatchcase(f"{row.name}-", f"{pattern or '*'}-*")]
        if not matches:
            parser.error(f"no row matches {pattern!r}; the rows are {names}")
        chosen.update(matches)

    warnings.filterwarnings("ignore", "TypedStorage is deprecated")  # From Inductor's autotuner.
    runtime.set_threads(arguments.threads)
    print(
        f"{cpu_name()} ({torch.backends.cpu.get_cpu_capability()}), {arguments.threads} threads, "
        f"PyTorch {torch.__version__}; medians of {arguments.repeats} turns.\n"
        "A row is MODEL-WORK-BATCH: one iteration, or one training step with its optimisers.\n"
        "The speed-ups and the share are those of loop fused.\n"
    )
    print_row(HEADINGS)
    print_row(["---", *["---:"] * (len(HEADINGS) - 1)])
    with tempfile.TemporaryDirectory() as scratch:
        for row in sorted(chosen, key=ROWS.index):
            try:
                print_row([row.name, *figures(row.measure(Path(scratch), arguments.repeats))])
            except Mismatch as mismatch:
                sys.exit(f"error: outputs differ from eager PyTorch's in {mismatch}")


if __name__ == "__main__":
    main()
