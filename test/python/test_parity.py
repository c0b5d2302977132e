"""`dev parity` passes the reference cases, and nothing that it should not."""

import json
from pathlib import Path

import pytest
import torch
from parity.__main__ import main
from parity.comparison import Tolerance, compare
from safetensors.torch import save_file
from support.reference_cases import ALL_CASES, REFERENCE


@pytest.mark.parametrize("path", ALL_CASES, ids=lambda path: path.stem)
def test_reference_case(path: Path) -> None:
    assert main([str(REFERENCE), path.stem]) == 0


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
