"""Each command gives on the simulated GPU what it gives on the CPU."""

from pathlib import Path

import numpy as np
import pytest
import simulator
from support.commands import SMALL, Run, json_lines, loop
from support.programs import Compile

CPU = ["--device", "cpu"]
TINY = SMALL.replace("d = 16, heads = 2", "d = 4, heads = 1").replace("hidden = 24", "hidden = 4")
SHORT = ["--batch", 2, "--set", "segment_length=1", "--set", "cap=3"]

type Flags = list[object]


@pytest.fixture(scope="module")
def gpu(library: Compile, tmp_path_factory: pytest.TempPathFactory) -> Flags:
    source, folder = library(TINY).with_suffix(".loop"), tmp_path_factory.mktemp("simulator")
    return ["--simulator", simulator.build(source, [], "f32", folder), "--precision", "f32"]


@pytest.fixture(scope="module")
def run(library: Compile, gpu: Flags, tmp_path_factory: pytest.TempPathFactory) -> Run:
    """Begun on the CPU, and finished on the GPU."""
    folder = tmp_path_factory.mktemp("run")
    run = Run(library(TINY), folder / "run", folder / "puzzles.csv")
    loop("data", "sudoku", "--count", 3, "--out", run.data)
    flags = ["--steps", 3, "--validate", run.data, "--validate-every", 1, *SHORT]
    assert "Stopped after step 1" in run.train(*flags, "--minutes", 0, *CPU)
    assert "Stopped after step 2" in run.train(*flags, "--minutes", 0, *gpu)
    assert "Finished step 3" in run.train(*flags, *gpu)
    return run


def leaves(tree: object, path: str = "") -> dict[str, object]:
    """Flattens what JSON gave."""
    if not isinstance(tree, dict | list):
        return {path: tree}
    branches = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return {
        at: leaf for key, branch in branches for at, leaf in leaves(branch, f"{path}/{key}").items()
    }


def test_solve(run: Run, gpu: Flags) -> None:
    assert run.solve("--batch", 2, *gpu) == run.solve(*CPU)


@pytest.mark.parametrize("flags", [[], ["--halting", "batch"], ["--check"]], ids=str)
def test_eval(run: Run, gpu: Flags, flags: Flags, tmp_path: Path) -> None:
    actual = run.evaluate(*flags, "--batch", 2, *gpu, "--out", tmp_path / "gpu")
    expected = run.evaluate(*flags, "--batch", 2, *CPU, "--out", tmp_path / "cpu")
    assert actual["examples"] == 3 and leaves(actual) == pytest.approx(leaves(expected), rel=1e-3)


def test_training_from_weights(run: Run, gpu: Flags) -> None:
    flags = ["--steps", 1, "--weights", run.weights, "--set", "lambda=0.2", *SHORT]
    assert "Finished step 1" in run.into("tuned").train(*flags, *gpu)


def test_trace(run: Run, gpu: Flags, tmp_path: Path) -> None:
    def trace(name: str, *flags: object) -> dict[str, np.ndarray]:
        wanted = ["--data", run.data, "--record", "z,r", "--start", "z=-x"]
        run.command("trace", *wanted, "--out", tmp_path / name, *flags)
        return dict(np.load(tmp_path / name))

    actual, expected = trace("gpu.npz", *gpu), trace("cpu.npz", *CPU)
    for name in ("z", "r"):
        np.testing.assert_allclose(actual[name], expected[name], atol=1e-4)


def test_report(run: Run, gpu: Flags, tmp_path: Path) -> None:
    """Rounding reorders the spectrum, and the injection sweep's orbits are chaotic."""
    sections = "training,dynamics,halting,example,angles"

    def report(name: str, *flags: object) -> dict:
        wanted = ["--data", run.data, "--json", "--set", "cap=3", "--only", sections]
        return json_lines(run.command("report", *wanted, "--out", tmp_path / name, *flags))[0]

    actual, expected = report("gpu.html", *gpu), report("cpu.html", *CPU)
    assert leaves(actual) == pytest.approx(leaves(expected), rel=0.02, abs=1e-3)


def test_bench(run: Run, gpu: Flags) -> None:
    (report,) = json_lines(loop("bench", run.library, "--json", "--seconds", 0, *SHORT, *gpu))
    assert (report["device"], report["precision"]) == ("simulator", "f32")
    for measure in ("iteration", "train_step"):
        kinds = report[f"{measure}_kinds_ms"]
        assert min(kinds["geodesic"], kinds["matmul"], kinds["attention"]) > 0
