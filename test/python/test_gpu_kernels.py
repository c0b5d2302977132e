"""The generated CUDA kernels of small programs, under the warp simulator, against float64."""

from collections.abc import Callable
from pathlib import Path

import pytest
import simulator
import test_builtins as builtins
from parity.comparison import Tensors, Tolerance, compare
from support.programs import Compile, Formula, Program, program_of, require
from test_random_programs import random_program

TOLERANCES = {"*": Tolerance(absolute=1e-6, of_largest=1e-4)}


@pytest.fixture
def simulated(library: Compile, tmp_path: Path) -> Callable[..., Tensors]:
    def run(program: Program, precision: str = "f32") -> Tensors:
        source = tmp_path / "program.loop"
        source.write_text(program.source)
        device = simulator.build(source, [], precision, tmp_path)
        return program.run(library(program.source), precision=precision, simulator=device)

    return run


def row_widths() -> list[Formula]:
    """From many rows in a warp to many chunks in a thread, with sums across rows."""
    return [
        Formula(
            "normalize(x * sum(x, axis = 0) + 1) - max(x, axis = 0)",
            {"x": builtins.normal(19, width)},
        )
        for width in (2, 6, 24, 128, 132, 700, 2304, 4100, 9000)
    ]


def totals() -> list[Formula]:
    """Sums and maxima across rows, for blocks that are full, ragged or short of shared memory."""
    return [
        formula
        for shape in [(1, 8), (37, 8), (301, 12), (70, 512), (9, 2052), (11, 1536)]
        for formula in builtins.on(
            "sum(sin(normalize(2 * x)), axis = 0); max(x - 1, axis = 0); max(-exp(x), axis = 0)",
            x=builtins.normal(*shape),
        )
    ]


def shifts() -> list[Formula]:
    """Rows that are read from between two wide accesses."""
    return [
        formula
        for by in (1, 2, 5)
        for formula in builtins.on(
            f"""shift(x, {by}, axis = 1) - shift(x, -{by}, axis = 1); x[:, {by}:{by + 8}];
            pad(x[1:, {by}:{by + 3}], before = 3, after = 2, axis = 1);
            pad(x[:, 4:{4 + by}], before = {8 - by}, axis = 1)""",
            x=builtins.normal(3, 16),
        )
    ]


@pytest.mark.parametrize(
    "group",
    [
        builtins.maps,
        builtins.reductions,
        builtins.rearrangements,
        builtins.windows,
        builtins.gathers,
        row_widths,
        totals,
        shifts,
    ],
)
def test_builtins(group: Callable[[], list[Formula]], simulated: Callable[..., Tensors]) -> None:
    program = program_of(group(), "euclidean")
    require(compare(simulated(program), program.expected(), TOLERANCES))


def test_views_of_bf16_rows(simulated: Callable[..., Tensors]) -> None:
    """A product is stored as bf16, and so is read eight elements at a time."""
    views = ["shift(#, 1, axis = 1)", "shift(#, -12, axis = 1)", "#[:, 3:19]", "transpose(#)"]
    inputs = {"x": builtins.normal(8, 5), "y": builtins.normal(5, 24)}
    formulas = [Formula("2 * " + view.replace("#", "matmul(x, y)"), inputs) for view in views]
    program = program_of(formulas, "euclidean")
    tolerances = {"*": Tolerance(of_largest=2e-2)}
    require(compare(simulated(program, "bf16"), program.expected(), tolerances))


@pytest.mark.parametrize("seed", range(6))
def test_random_program(seed: int, simulated: Callable[..., Tensors]) -> None:
    program = random_program(seed)
    require(compare(simulated(program), program.expected(), TOLERANCES))
