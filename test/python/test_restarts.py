"""The choice among an example's restarts."""

import math
from pathlib import Path

import pytest
import torch
from looplang import _runtime as runtime
from support.programs import Compile

# A restart runs for as many iterations as its answer, so that they finish out of order.
SOURCE = """
solver guesses {{
  input x: float[]
  state z = full([1], x) + uniform([1])
  iterate at most 9 {{ halt converged if iteration + 1 >= z }}
  readout answer = z[0]
  restarts 4 {rule}
}}
"""


def choose(library: Path, *rows: list[float]) -> runtime.Solution:
    model = runtime.Model(library)
    model.supply_draw("z", torch.tensor(rows))
    return runtime.solve(model, {"x": torch.zeros(len(rows))})


@pytest.mark.parametrize(
    ("rule", "chosen"),
    [
        ("select max z", [1, 0, 3, 2]),
        ("select min z", [2, 2, 0, 2]),
        ("vote z", [0, 0, 1, 2]),
    ],
)
def test_rule(rule: str, chosen: list[int], library: Compile) -> None:
    """Ties go to the earlier restart, and one that is not finite never wins."""
    rows = [[2, 7, 1, 3], [5, 5, 2, 2], [1, 4, 4, 6], [math.nan, math.inf, 3, math.nan]]
    solution = choose(library(SOURCE.format(rule=rule)), *rows)
    assert solution.restart == chosen
    assert solution.readouts["answer"].tolist() == [r[i] for r, i in zip(rows, chosen, strict=True)]
    assert solution.iterations == [13, 14, 15, 6]
    assert solution.status == ["converged"] * 4


def test_all_restarts_non_finite(library: Compile) -> None:
    solution = choose(library(SOURCE.format(rule="vote z")), [math.nan] * 4)
    assert (solution.status, solution.restart) == (["non-finite"], [0])


def test_more_restarts_keep_the_earlier_ones(library: Compile) -> None:
    model, best = runtime.Model(library(SOURCE.format(rule="select max z"))), []
    for restarts in (1, 2, 16):
        model.set("restarts", restarts)
        wide, narrow = (runtime.solve(model, {"x": torch.zeros(50)}, batch=b) for b in (64, 1))
        assert wide.restart == narrow.restart
        best.append(wide.readouts["answer"])
    assert (best[0] <= best[1]).all() and (best[1] <= best[2]).all()
    assert best[0].mean() < 0.65 and best[2].mean() > 0.9
