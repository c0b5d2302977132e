"""The published recipes train on real data. Without that data, they only compile."""

import json
import subprocess
from pathlib import Path
from statistics import mean

import pytest
from safetensors import safe_open
from support.commands import Run
from support.programs import Compile
from support.reference_cases import REFERENCE

from bench.libraries import ROOT

DATA = REFERENCE.with_name("data")
RECIPES = [ROOT / "examples/sfprm.loop", *sorted((ROOT / "examples/published").glob("*.loop"))]

# By the end of a recipe's name: its data, and the sizes that follow from that data.
TASKS = {
    "mini_arc": ("mini-arc", ["-D", "augmentations=3"]),
    "_arc": ("arc1/tasks", ["-D", "tasks=20", "-D", "augmentations=3"]),
    "maze": ("maze/csv/train.csv", []),
    "prosqa": ("prosqa/prosqa_valid.json", []),
    "": ("sudoku/extreme/train.csv", []),
}


def start(recipe: Path, library: Compile, folder: Path, *sizes: str) -> Run:
    data, flags = next(task for ending, task in TASKS.items() if recipe.stem.endswith(ending))
    if not DATA.exists():
        subprocess.run(
            ["loopc", recipe, *flags, *sizes, "--emit=checked", "-o", "/dev/null"], check=True
        )
        pytest.skip("no real data")
    return Run(library(recipe, *flags, *sizes), folder / "run", DATA / data)


def losses(run: Run) -> list[float]:
    lines = (run.weights / "metrics.jsonl").read_text().splitlines()
    return [json.loads(line)["loss"] for line in lines]


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: path.stem)
def test_steps_at_full_size(recipe: Path, library: Compile, tmp_path: Path) -> None:
    run = start(recipe, library, tmp_path)
    run.train("--steps", 2, "--batch", 1)
    assert all(0 < loss < 50 for loss in losses(run))
    path = run.weights / "checkpoint.safetensors"
    with safe_open(path, "pt") as file:
        assert file.get_tensor("step") == 2
        moments = [name for name in file.keys() if name.startswith("optimizer/")]  # noqa: SIM118
        assert any(file.get_tensor(name).any() for name in moments)
    path.unlink()


@pytest.mark.parametrize(
    ("name", "steps"), [("sfprm_maze", 40), ("sfprm_mini_arc", 200), ("ufm_prosqa", 300)]
)
def test_small_model_learns(name: str, steps: int, library: Compile, tmp_path: Path) -> None:
    sizes = ["-D", "d=32", "-D", "heads=2", "-D", "hidden=64", "-D", "layers=1"]
    run = start(ROOT / f"examples/published/{name}.loop", library, tmp_path, *sizes)
    run.train("--steps", steps, "--batch", 4, "--set", "warmup=2", "--set", "lr=1e-2")
    first, last = mean(losses(run)[:5]), mean(losses(run)[-10:])
    assert last < 0.9 * first
