"""Times loop beside PyTorch, on the same weights and inputs, and prints a Markdown table."""

import argparse
import sys
import warnings
from fnmatch import fnmatchcase

import torch
from looplang import _runtime as runtime

from bench.cpu_table import CpuTable
from bench.geodesic_table import GeodesicTable
from bench.gpu_table import GpuTable
from bench.interface_table import InterfaceTable
from bench.libraries import add_libraries_flag, open_libraries
from bench.rows import CPU_ROWS, GPU_ROWS, Row
from bench.table import Table
from bench.target import MATMUL_DTYPES, Target, add_device_flag


def print_line(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_table(table: Table, rows: list[Row]) -> bool:
    """Goes on past a row that fails, and says whether none did."""
    print(f"{table.target.describe()}; medians of {table.repeats} turns.\n{table.caption()}\n")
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


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def names(rows: list[Row]) -> str:
    return ", ".join(row.name for row in rows)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="dev bench", description=__doc__)
    choices = f"prefixes or globs of: {names(CPU_ROWS)}; or on a GPU: {names(GPU_ROWS)}"
    parser.add_argument("rows", nargs="*", default=[""], help=choices)
    add_device_flag(parser)
    parser.add_argument("--precision", choices=MATMUL_DTYPES, help="(default: bf16 on a GPU)")
    parser.add_argument(
        "--geodesic", action="store_true", help="time loop's geodesic kernels, and not PyTorch"
    )
    parser.add_argument(
        "--python", action="store_true", help="time looplang beside the command, and not PyTorch"
    )
    parser.add_argument("--repeats", type=positive, default=9, help="turns for each rival")
    parser.add_argument("--threads", type=positive, default=runtime.threads())
    add_libraries_flag(parser)
    return parser


def main() -> None:
    parser = make_parser()
    arguments = parser.parse_args()
    on_gpu = arguments.device == "cuda"
    target = Target(arguments.device, arguments.precision or ("bf16" if on_gpu else "f32"))
    if not on_gpu and target.precision != "f32":
        parser.error("the CPU runs f32 only; bf16 needs --device cuda")

    rows, chosen = GPU_ROWS if on_gpu else CPU_ROWS, set()
    for pattern in arguments.rows:
        matches = [row for row in rows if fnmatchcase(f"{row.name}-", f"{pattern or '*'}-*")]
        if not matches:
            parser.error(f"no row matches {pattern!r}; the rows are {names(rows)}")
        chosen.update(matches)
    if on_gpu and not torch.cuda.is_available():
        sys.exit(f"error: PyTorch {torch.__version__} finds no GPU; see docs/gpu.md")

    warnings.filterwarnings("ignore", "TypedStorage is deprecated")  # From Inductor's autotuner.
    warnings.filterwarnings("ignore", "TensorFloat32")  # Off on purpose: f32 means f32.
    runtime.set_threads(arguments.threads)
    kind: type[Table] = GpuTable if on_gpu else CpuTable
    if arguments.geodesic or arguments.python:
        kind = GeodesicTable if arguments.geodesic else InterfaceTable
    with open_libraries(arguments.libraries) as libraries:
        table = kind(target, libraries, arguments.repeats)
        sys.exit(0 if print_table(table, sorted(chosen, key=rows.index)) else 1)


if __name__ == "__main__":
    main()
