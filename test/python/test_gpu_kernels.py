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
def simulated(library: Compile, tmp_path: Path) -> Callable[[Program], Tensors]:
    def run(program: Program) -> Tensors:
        source = tmp_path / "program.loop"
        source.write_text(program.source)
        device = simulator.build(source, [], "f32", tmp_path)
        return program.run(library(program.source), precision="f32", simulator=device)

    return run


def row_widths() -> list[Formula]:
    """From many rows in a warp to many chunks in a thread, with sums across rows."""
    return [
        Formula(
            "normalize(x * sum(x, axis = 0) + 1) - max(x, axis = 0)",
            {"x": builtins.normal(19, width)},
        )
        for width in (2, 6, 24, 128, 132, 700, 4100)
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
    ],
)
def test_builtins(group: Callable[[], list[Formula]], simulated: Callable[..., Tensors]) -> None:
    program = program_of(group(), "euclidean")
    require(compare(simulated(program), program.expected(), TOLERANCES))


@pytest.mark.parametrize("seed", range(6))
def test_random_program(seed: int, simulated: Callable[..., Tensors]) -> None:
    program = random_program(seed)
    require(compare(simulated(program), program.expected(), TOLERANCES))
