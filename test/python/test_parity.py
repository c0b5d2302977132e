"""`dev parity` passes the reference cases, and nothing that it should not."""

import json
from pathlib import Path

import pytest
import simulator
import torch
from looplang import _runtime as runtime
from parity.__main__ import main
from parity.cases import Case
from parity.comparison import Tolerance, compare
from safetensors.torch import save_file
from support.programs import require
from support.reference_cases import ALL_CASES, REFERENCE

from bench.libraries import BUILDS, Libraries
from bench.target import Target


@pytest.mark.parametrize("path", ALL_CASES, ids=lambda path: path.stem)
def test_reference_case(path: Path) -> None:
    assert main([str(REFERENCE), path.stem]) == 0


class SimulatedLibraries(Libraries):
    """Puts each library's simulator in a folder beside it."""

    def get(self, source: Path | str, *flags: str) -> Path:
        library = super().get(source, *flags)
        if not library.with_suffix("").exists():
            library.with_suffix("").mkdir()
            file = library.with_suffix(".loop") if isinstance(source, str) else source
            simulator.build(file, flags, "f32", library.with_suffix(""))
        return library


class SimulatedTarget(Target):
    def load(self, library: Path) -> runtime.Model:
        (device,) = library.with_suffix("").glob("*.so")
        return runtime.Model(library, precision=self.precision, simulator=device)


@pytest.mark.parametrize("path", ALL_CASES, ids=lambda path: path.stem)
def test_reference_case_on_the_simulated_gpu(path: Path, tmp_path: Path) -> None:
    libraries, target = SimulatedLibraries(tmp_path), SimulatedTarget("simulator", "f32")
    require(Case(REFERENCE, path.stem).check(libraries, BUILDS["fused"], target))


@pytest.mark.parametrize(
    ("actual", "passes"),
    [
        ({"x": torch.tensor([1.05, 2])}, True),
        ({"x": torch.tensor([1.15, 2])}, False),
        ({"x": torch.tensor([1, torch.nan])}, False),
        ({"x": torch.tensor([[1, 2]])}, False),
        ({}, False),
    ],
)
def test_comparison(actual: dict[str, torch.Tensor], passes: bool) -> None:
    (check,) = compare(actual, {"x": torch.tensor([1.0, 2])}, {"x": Tolerance(of_largest=0.05)})
    assert check.passed == passes


def test_tensor_without_a_tolerance_fails() -> None:
    (check,) = compare({"x": torch.ones(1)}, {"x": torch.ones(1)}, {"y": Tolerance(1)})
    assert not check.passed


def test_no_case_fails(tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> None:
    assert main([str(tmp_path)]) == 1
    assert "no case" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ({"model": "other"}, "unknown model 'other'"),
        (
            {"model": "sfprm", "arch": {"causal": True}, "loss": {}, "optimizer": {}},
            "causal is True",
        ),
        ({"model": "sfprm"}, "lacks 'arch'"),
    ],
)
def test_unusable_case_fails(
    description: dict[str, object], cause: str, tmp_path: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    (tmp_path / "case.json").write_text(json.dumps(description))
    save_file({}, tmp_path / "case.safetensors")
    assert main([str(tmp_path)]) == 1
    assert cause in capsys.readouterr().out
