"""The small Sudoku recipes and their variants learn, through the `loop` command."""

import json
from pathlib import Path
from statistics import mean

import pytest
from support.commands import loop
from support.programs import Compile

from bench.libraries import ROOT

VARIANTS = ["geodesic_momentum", "per_token_damping", "sphere_flow", "residual_restarts"]
MODELS = [f"sudoku_{name}" for name in ["fprm", "trm", "ufm", "flm", "sflm"]]
EXAMPLES = [(name,) for name in MODELS + VARIANTS] + [
    ("sudoku_implicit", "--solver", solver) for solver in ("implicit_gradient", "phantom_gradient")
]


@pytest.fixture(scope="module")
def puzzles(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("examples") / "puzzles.csv"
    loop("data", "sudoku", "--count", 64, "--givens", 40, "--out", path)
    return path


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example[-1])
def test_learns(example: tuple[str, ...], puzzles: Path, library: Compile, tmp_path: Path) -> None:
    """Guessing costs log 9 = 2.2 a cell, and copying just the givens half of that."""
    compiled = library(ROOT / f"examples/{example[0]}.loop", *example[1:])
    loop("train", compiled, "--data", puzzles, "--out", tmp_path, "--steps", 300, "--batch", 2)
    log = (tmp_path / "metrics.jsonl").read_text().splitlines()
    assert mean(json.loads(line)["loss"] for line in log[-10:]) < 1.3

    flags = ["--data", puzzles, "--limit", 2, "--set", "cap=20", "--json"]
    report = json.loads(loop("eval", compiled, "--weights", tmp_path, *flags))
    assert report["examples"] == 2 and "non-finite" not in report["status"]
    assert report["restarts"] == (8 if "restarts" in example[0] else 1)


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_is_short(name: str) -> None:
    lines = (ROOT / f"examples/{name}.loop").read_text().splitlines()
    assert len([line for line in lines if line and not line.startswith("#")]) <= 10
