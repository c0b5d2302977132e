"""Times loop beside PyTorch, on the same weights and inputs, and prints a Markdown table."""

import argparse
import shutil
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import torch
from looplang import _runtime as runtime

from bench.cpu_table import CpuTable, QuickTable
from bench.geodesic_table import GeodesicTable
from bench.gpu_table import GpuTable
from bench.interface_table import InterfaceTable
from bench.libraries import add_libraries_flag, open_libraries
from bench.rows import CPU_ROWS, DEMO, GPU_ROWS, SCALING_ROWS, Row
from bench.scaling_table import ScalingTable
from bench.solving_tables import DemoTable, ProcessTable, SolveTable
from bench.table import Table
from bench.target import MATMUL_DTYPES, Target, add_device_flag
from bench.timing import LEAST_TURNS


class Mode(NamedTuple):
    table: type[Table]
    help: str
    cpu_rows: list[Row] | None = None
    """For a mode that has rows of its own, and runs on a CPU only."""


MODES = {
    "quick": Mode(QuickTable, "time loop alone"),
    "geodesic": Mode(GeodesicTable, "time loop's geodesic kernels, fused and unfused"),
    "python": Mode(InterfaceTable, "time looplang beside the command"),
    "solve": Mode(SolveTable, "solve puzzles with the trained demo", [Row(DEMO, "solve", 2000)]),
    "process": Mode(ProcessTable, "time a process that solves one", [Row(DEMO, "solve", 1)]),
    "scaling": Mode(ScalingTable, "measure loop at ten times the work", SCALING_ROWS),
}


def print_line(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_table(table: Table, rows: list[Row]) -> bool:
    """Goes on past a row that fails, and says whether none did."""
    fewer = f", or as few as {LEAST_TURNS} for slow work" if table.repeats > LEAST_TURNS else ""
    print(f"{table.target.describe()}; medians of {table.repeats} turns{fewer}.")
    print(f"{table.caption()}\n")
    print_line(["Row", *table.headings])
    print_line(["---", *["---:"] * len(table.headings)])
    passed = True
    for row in rows:
        try:
            for cells in table.measure(row):
                print_line([row.name, *cells])
        except RuntimeError as error:
            # Inductor's messages go on to list whole graphs.
            print(f"error: {row.name}: {error!s:.1000}", file=sys.stderr)
            passed = False
    return passed


def keep_libraries(table: Table, rows: list[Row], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for subject in {row.subject for row in rows}:
        for build in table.builds:
            kept = folder / (subject.name + ("" if build == "fused" else f"-{build}") + ".so")
            kept.unlink(missing_ok=True)  # A process may have the old one mapped.
            shutil.copy(subject.library(table.libraries, build), kept)


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="dev bench", description=__doc__)
    parser.add_argument(
        "rows",
        nargs="*",
        default=["*"],
        help="words or globs from rows' names, such as fprm, small-train or 'trm-*-1'",
    )
    modes = parser.add_mutually_exclusive_group()
    for name, mode in MODES.items():
        modes.add_argument(
            f"--{name}", action="store_const", const=mode, dest="mode", help=mode.help
        )
    parser.add_argument("--list", action="store_true", help="print the rows' names, and stop")
    add_device_flag(parser)
    parser.add_argument("--precision", choices=MATMUL_DTYPES, help="(default: bf16 on a GPU)")
    parser.add_argument("--repeats", type=positive, default=9, help="turns for each rival")
    parser.add_argument("--threads", type=positive, default=runtime.threads())
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="copy the libraries there, as FAMILY-SIZE.so"
    )
    add_libraries_flag(parser)
    demo = parser.add_argument_group("for --solve and --process")
    demo.add_argument("--weights", type=Path, help="of examples/sudoku.loop (default: train it)")
    demo.add_argument("--data", type=Path, help="Sudoku puzzles (default: generate them)")
    return parser


def choose(rows: list[Row], patterns: list[str]) -> list[Row]:
    for pattern in patterns:
        if not any(row.matches(pattern) for row in rows):
            names = ", ".join(row.name for row in rows)
            raise ValueError(f"no row matches {pattern!r}; the rows are {names}")
    return [row for row in rows if any(map(row.matches, patterns))]


def main(words: list[str] | None = None) -> int:
    parser = make_parser()
    arguments = parser.parse_args(words)
    on_gpu = arguments.device == "cuda"
    target = Target(arguments.device, arguments.precision or ("bf16" if on_gpu else "f32"))
    mode: Mode = arguments.mode or Mode(GpuTable if on_gpu else CpuTable, "")
    if not on_gpu and target.precision != "f32":
        parser.error("the CPU runs f32 only; bf16 needs --device cuda")
    if on_gpu and mode.cpu_rows:
        parser.error("this mode runs on a CPU only")
    given = {name: path for name in ("weights", "data") if (path := getattr(arguments, name))}
    if given and not issubclass(mode.table, DemoTable):
        parser.error("--weights and --data are for --solve and --process")
    try:
        rows = choose(mode.cpu_rows or (GPU_ROWS if on_gpu else CPU_ROWS), arguments.rows)
    except ValueError as error:
        parser.error(str(error))
    if arguments.list:
        print(*(row.name for row in rows), sep="\n")
        return 0
    if on_gpu and not torch.cuda.is_available():
        sys.exit(f"error: PyTorch {torch.__version__} finds no GPU; see docs/gpu.md")

    warnings.filterwarnings("ignore", "TypedStorage is deprecated")  # From Inductor's autotuner.
    warnings.filterwarnings("ignore", "TensorFloat32")  # Off on purpose: f32 means f32.
    torch._dynamo.config.recompile_limit = 16  # With dropout, UFM's forms alone make eight graphs.
    torch.backends.cudnn.allow_tf32 = False
    runtime.set_threads(arguments.threads)
    try:
        with open_libraries(arguments.libraries) as libraries:
            table = mode.table(target, libraries, arguments.repeats, **given)
            if arguments.keep:
                keep_libraries(table, rows, arguments.keep)
            return 0 if print_table(table, rows) else 1
    except (OSError, RuntimeError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    sys.exit(main())
