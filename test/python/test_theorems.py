"""The spectrum and the injection sweep, on a tiny solver whose Jacobian PyTorch can write out."""

from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from support.commands import json_lines, loop
from support.programs import Compile
from torch.nn.functional import normalize

TINY = """solver tiny {
  geometry sphere(5)
  option lambda = 0.1, eta = 0.1, tolerance = 1e-6, cap = 4000
  input given: float[4, 5]
  target labels: token[4]
  param across = zeros([4, 4])
  param along = zeros([5, 5])
  let x = retract(given)
  state z: point = random([4, 5])
  iterate at most cap {
    inject u = toward(z, x, lambda)
    block p = retract(4 * x - 3 * u + tanh(matmul(across, matmul(u, along))))
    let r = max(versine(z, p))
    damp z = toward(z, p, eta)
    halt converged if r < tolerance
  }
  readout logits = z
}
"""


class Tiny:
    def __init__(self, library: Path, folder: Path) -> None:
        draw = torch.Generator().manual_seed(0)
        self.given, across, along = (
            torch.randn(s, generator=draw) for s in [(4, 5), (4, 4), (5, 5)]
        )
        self.weights = {"across": across / 3, "along": along / 3}
        self.library, self.folder = library, folder
        save_file(self.weights, folder / "weights.safetensors")
        np.savez(folder / "data.npz", given=self.given[None], labels=np.zeros((1, 4), int))

    def run(self, command: str, *flags: object) -> str:
        files = [
            "--weights",
            self.folder / "weights.safetensors",
            "--data",
            self.folder / "data.npz",
        ]
        return loop(command, self.library, *files, "--threads", 1, *flags)

    def trace(self, *flags: object) -> dict[str, np.ndarray]:
        self.run("trace", "--record", "z,r", "--out", self.folder / "trace.npz", *flags)
        return dict(np.load(self.folder / "trace.npz"))

    def propose(self, z: torch.Tensor) -> torch.Tensor:
        x, z = normalize(self.given.double()), normalize(z)
        angle = (z * x).sum(-1, keepdim=True).acos()
        u = ((0.9 * angle).sin() * z + (0.1 * angle).sin() * x) / angle.sin()
        across, along = (weight.double() for weight in self.weights.values())
        return normalize(4 * x - 3 * u + (across @ u @ along).tanh())


@pytest.fixture(scope="module")
def tiny(library: Compile, tmp_path_factory: pytest.TempPathFactory) -> Tiny:
    return Tiny(library(TINY), tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module")
def numbers(tiny: Tiny) -> dict:
    return json_lines(tiny.run("report", "--only", "spectrum,injection", "--json"))[0]


@pytest.fixture(scope="module")
def fixed_point(tiny: Tiny) -> torch.Tensor:
    held = tiny.trace()
    assert held["status"] == ["converged"]
    z = torch.tensor(held["z"][0, -1]).double()
    for _ in range(20):
        z = normalize(z.lerp(tiny.propose(z), 0.27))
    assert torch.dist(z, tiny.propose(z)) < 1e-9
    return z


def test_eigenvalues_match_a_dense_jacobian(tiny: Tiny, numbers: dict, fixed_point) -> None:
    jacobian = torch.autograd.functional.jacobian(tiny.propose, fixed_point).reshape(20, 20)
    tangents = torch.block_diag(*(torch.linalg.svd(row[None]).Vh[1:] for row in fixed_point))
    expected = torch.linalg.eigvals(tangents @ jacobian @ tangents.T)
    (example,) = numbers["spectrum"]["examples"]
    found = torch.complex(torch.tensor(example["real"]), torch.tensor(example["imaginary"]))
    gaps = (found[:, None] - expected).abs()
    assert len(found) == 16 and expected.imag.abs().max() > 0.05
    assert gaps.amin(0).max() < 1e-3 and gaps.amin(1).max() < 1e-3


def test_converges_just_inside_the_window_only(tiny: Tiny, numbers: dict, fixed_point) -> None:
    window = numbers["spectrum"]["examples"][0]["window"]
    assert 0.1 < window < 0.9
    np.save(tiny.folder / "near.npy", normalize(fixed_point + 1e-3 * torch.rand(4, 5)))
    flags = ["--start", f"z={tiny.folder}/near.npy", "--no-halt", "--set", "cap=300"]
    inside, outside = (
        (torch.tensor(held["z"][0]) - fixed_point).norm(dim=(1, 2))
        for held in (tiny.trace(*flags, "--set", f"eta={k * window}") for k in (0.98, 1.02))
    )
    assert inside[-1] < inside[0] / 100 and outside[-100:].min() > 10 * outside[0]


def test_strong_injection_leaves_one_fixed_point(numbers: dict) -> None:
    weak, *_, strong = numbers["injection"]["sweep"]
    assert weak["agreeing"] == 0 and weak["residual"] > 0.1
    assert strong["agreeing"] == 1 and strong["residual"] < 1e-5


def test_crowded_spectrum_of_a_short_state(library: Compile, tmp_path: Path) -> None:
    """Only the lone eigenvalue at 0.5 converges, but the crowd's edge at -3 sets the window."""
    source = """solver crowd {
      geometry euclidean
      input slopes: float[20000]
      state z = zeros([20000])
      iterate at most 5 {
        block p = 1e-5 + slopes * 1e-5 * sin((z - 1e-5) / 1e-5)
        damp z = toward(z, p, 0.2)
      }
      readout y = z
    }"""
    np.savez(tmp_path / "data.npz", slopes=[[0.5, *np.linspace(-3, 0, 19999)]])
    flags = [
        "--only",
        "spectrum,halting",
        "--json",
        "--out",
        tmp_path / "page.html",
        "--threads",
        1,
    ]
    (numbers,) = json_lines(
        loop("report", library(source), "--data", tmp_path / "data.npz", *flags)
    )
    (example,) = numbers["spectrum"]["examples"]
    assert example["window"] == pytest.approx(0.5, abs=0.01)
    assert example["radius"] == pytest.approx(3, abs=0.05) and not example["resolved"]
    assert example["exact"] is None and numbers["halting"]["accuracy"] is None
