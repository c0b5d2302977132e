"""`loop trace` and `--check`, on a solver whose iterations have a closed form."""

from pathlib import Path

import numpy as np
import pytest
from support.commands import json_lines, loop
from support.programs import Compile

HALVING = """solver halving {
  geometry euclidean
  option cap = 12, bomb = 100
  input x: float[3]
  state z = zeros([3])
  iterate at most cap {
    block p = x
    let r = max(abs(p - z))
    let fuse = sqrt(bomb - iteration - x[0])
    damp z = toward(z, p, 0.5) + 0 * fuse
    halt converged if r < 0.1
  }
  readout y = 2 * z
}
"""
X = np.outer(2.0 ** np.arange(-5, 11), [1 / 1024, 1, -0.5]).astype("f4")


@pytest.fixture
def data(tmp_path: Path) -> Path:
    np.savez(tmp_path / "data.npz", x=X)
    return tmp_path / "data.npz"


@pytest.fixture
def trace(library: Compile, data: Path):
    def run(*flags: object, status: int = 0):
        out = data.with_name("trace.npz")
        files = [library(HALVING), "--data", data, "--out", out]
        said = loop("trace", *files, "--threads", 1, *flags, status=status)
        return said if status else dict(np.load(out))

    return run


def closed_form(iterations: np.ndarray, start: np.ndarray = 0 * X) -> np.ndarray:
    return X[:, None] + (start - X)[:, None] * 0.5 ** iterations[:, None]


def test_records_until_each_halt(trace, library: Compile, data: Path) -> None:
    held = trace("--record", "r,z", "--record", "y", "--batch", 7)
    solved = json_lines(loop("solve", library(HALVING), data, "--json"))
    assert held["iterations"].tolist() == [line["iterations"] for line in solved]
    assert held["status"].tolist() == [line["status"] for line in solved]
    assert set(held["status"]) == {"converged", "capped"}

    running = (held["iteration"] <= held["iterations"][:, None])[..., None]
    states = np.where(running, closed_form(held["iteration"]), np.nan)
    np.testing.assert_allclose(held["z"], states, rtol=1e-6)
    np.testing.assert_allclose(held["y"], 2 * states, rtol=1e-6)
    np.testing.assert_allclose(held["r"], 2 * np.abs(X[:, None] - states).max(-1), rtol=1e-6)


def test_without_halting_from_an_antipode(trace) -> None:
    held = trace("--record", "z", "--no-halt", "--every", 4, "--limit", 5, "--start", "z=-x")
    assert held["iteration"].tolist() == [4, 8, 12] and held["example"].tolist() == [0, 1, 2, 3, 4]
    np.testing.assert_allclose(held["z"], closed_form(held["iteration"], -X)[:5], rtol=1e-6)


def test_from_a_file(trace, tmp_path: Path) -> None:
    np.save(tmp_path / "start.npy", X[::-1])
    held = trace("--record", "z", "--no-halt", "--batch", 5, "--start", f"z={tmp_path}/start.npy")
    np.testing.assert_allclose(held["z"], closed_form(held["iteration"], X[::-1]), rtol=1e-5)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--record", "zz"], "it has: fuse, "),
        (["--record", "z", "--start", "p=x"], "'p' is not a state"),
        (["--record", "z", "--no-halt", "--set", "cap=1e9"], "the limit is 4"),
    ],
)
def test_refusals(flags: list[str], message: str, trace, tmp_path: Path) -> None:
    assert message in trace(*flags, status=1)
    assert not (tmp_path / "trace.npz").exists()


def test_bad_starts(trace, data: Path, tmp_path: Path) -> None:
    np.save(tmp_path / "huge.npy", np.full(3, 1e300))
    (tmp_path / "torn.npy").write_bytes((tmp_path / "huge.npy").read_bytes().replace(b"}", b"("))
    causes = {"huge.npy": "not finite", "torn.npy": "not an array", data: "not an .npy file"}
    for name, cause in causes.items():
        assert cause in trace("--record", "z", "--start", f"z={tmp_path / name}", status=1)


def test_data_is_not_overwritten(trace, data: Path) -> None:
    assert "would overwrite" in trace("--record", "z", "--out", data, status=1)
    assert np.array_equal(np.load(data)["x"], X)


def test_check_names_line_example_and_iteration(library: Compile, data: Path) -> None:
    """Only the last example has x[0] = 1, and `iteration` counts from 0."""
    command = ["solve", library(HALVING), data, "--set", "bomb=11.75", "--json"]
    assert [line["status"] for line in json_lines(loop(*command))].count("non-finite") == 1
    said = loop(*command, "--check", status=1)
    assert ".loop:9" in said and "first NaN of example 15" in said and "in iteration 12" in said
    assert len(json_lines(loop(*command, "--check", "--set", "bomb=100"))) == len(X)
