"""Anderson's and Broyden's updates, against their formulas with dense matrices."""

from collections.abc import Callable

import pytest
import torch
from looplang import _runtime as runtime
from support.programs import Compile
from torch import Tensor

from bench.libraries import ROOT

ROWS, WIDTH, ITERATIONS = 3, 7, 9

SOURCE = f"""
import std.acceleration
solver accelerated(Update = Anderson) {{
  option cap = {ITERATIONS}
  input x: float[{ROWS}, {WIDTH}]
  param w = zeros([{WIDTH}, {WIDTH}])
  let update = Update(shape(x))
  state z = x
  iterate at most cap {{ z = update(z, tanh(matmul(z, w) + x)) }}
  readout z = z
}}
"""

type Block = Callable[[Tensor], Tensor]


def anderson(block: Block, z: Tensor, memory: int = 3, ridge: float = 1e-4) -> Tensor:
    proposals, residuals = [], []
    for _ in range(ITERATIONS):
        proposals.append(block(z))
        residuals.append(proposals[-1] - z)
        dp, dg = (torch.stack(past[-memory - 1 :]).diff(dim=0) for past in (proposals, residuals))
        weights = torch.linalg.solve(dg @ dg.T + ridge * torch.eye(len(dg)), dg @ residuals[-1])
        z = proposals[-1] - weights @ dp
    return z


def broyden(block: Block, z: Tensor, memory: int = 5) -> Tensor:
    terms, last = [], None

    def inverse() -> Tensor:
        return sum(terms[-memory:], -torch.eye(len(z), dtype=z.dtype))

    for _ in range(ITERATIONS):
        g = block(z) - z
        if last:
            s, y, b = z - last[0], g - last[1], inverse()
            terms.append(torch.outer(s - b @ y, s @ b) / (s @ b @ y))
        last = z, g
        z = z - inverse() @ g
    return z


@pytest.mark.parametrize("update", [anderson, broyden])
def test_update_follows_its_formula(update: Callable[..., Tensor], library: Compile) -> None:
    model = runtime.Model(library(SOURCE, "-D", f"Update={update.__name__.title()}"))
    w, inputs = torch.randn(WIDTH, WIDTH) / 3, torch.randn(4, ROWS, WIDTH)
    model.set_parameter("w", w)
    actual = runtime.solve(model, {"x": inputs}).readouts["z"]

    for x, answer in zip(inputs.double(), actual, strict=True):

        def block(z: Tensor, x: Tensor = x) -> Tensor:
            return torch.tanh(z.view_as(x) @ w.double() + x).flatten()

        expected = update(block, x.flatten())
        torch.testing.assert_close(answer.flatten().double(), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("update", ["Anderson", "Broyden"])
def test_exact_fixed_point_stays(update: str, library: Compile) -> None:
    """Every difference is then zero, and so is every denominator."""
    model = runtime.Model(library(SOURCE, "-D", f"Update={update}"))
    solution = runtime.solve(model, {"x": torch.zeros(1, ROWS, WIDTH)})
    assert solution.status == ["capped"]
    assert not solution.readouts["z"].any()


@pytest.mark.parametrize(
    "solver", ["undamped", "anderson", "broyden", "deq_anderson", "deq_broyden"]
)
def test_example_takes_the_demo_weights(solver: str, library: Compile) -> None:
    def shapes(model: runtime.Model) -> dict[str, torch.Size]:
        return {name: value.shape for name, value in model.parameters().items()}

    variant = runtime.Model(library(ROOT / "examples/sudoku_solvers.loop", "--solver", solver))
    assert shapes(variant) == shapes(runtime.Model(library(ROOT / "examples/sudoku.loop")))
