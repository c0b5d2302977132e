"""`loop import`, on the authors' checkpoint and on files made from the reference weights."""

import os
import pickle
from pathlib import Path

import pytest
import torch
import yaml
from looplang import _runtime as runtime
from looplang import importer
from parity import fixed_point
from parity.cases import Case
from parity.comparison import compare
from parity.fixed_point_case import TOLERANCES
from safetensors.torch import load_file
from support.commands import loop
from support.programs import Compile, require
from support.reference_cases import REFERENCE

from bench.libraries import Libraries

needs_reference = pytest.mark.skipif(not REFERENCE.exists(), reason="no reference cases")

TINY = """
solver tiny(heads = 2) {
  option tolerance = 0.5
  param places = zeros([3, 2])
  param low_start = zeros([2])
  iterate at most 1 {}
}
"""
GOOD = {
    "_orig_mod.model.inner.embed_pos.embedding_weight": torch.ones(3, 2),
    "model.inner.L_init": torch.ones(2).bfloat16(),
}


def compiled_case(name: str, folder: Path) -> tuple[Case, Path]:
    case = Case(REFERENCE, name)
    return case, next(iter(case.compile(Libraries(folder), []).values()))


@needs_reference
def test_released_checkpoint_gives_its_outputs(tmp_path: Path) -> None:
    found, library = compiled_case("sfprm_maze", tmp_path)
    loop("import", library, REFERENCE / "checkpoint_sfprm", "--out", tmp_path / "run")
    case, model = found.case, runtime.Model(library)
    model.load_weights(tmp_path / "run")
    start = fixed_point.start_states(case, 1)
    actual = fixed_point.rollout(case, model, start) | fixed_point.halting(case, model, start)
    expected = {name: value for name, value in case.expected.items() if name.startswith("eval/")}
    require(compare(actual, expected, TOLERANCES))


@needs_reference
@pytest.mark.parametrize(
    "name",
    [
        "sfprm_sudoku",
        "fprm_sudoku",
        "fprm_maze",
        "ufm_sudoku",
        "ufm_prosqa",
        "trm_attention",
        "trm_mlp",
        "hrm_attention",
    ],
)
def test_other_models(name: str, tmp_path: Path) -> None:
    """Parity shows what these weights compute."""
    found, library = compiled_case(name, tmp_path)
    prefix = "" if "key_prefix" in found.description else "_orig_mod.model."
    tensors = load_file(found.files[1]).items()
    state = {prefix + k.removeprefix("weights/"): v for k, v in tensors if k.startswith("weights/")}
    torch.save(state, tmp_path / "step_7")
    settings = found.description.get("arch") or found.description["config"]
    (tmp_path / "all_config.yaml").write_text(yaml.safe_dump({"arch": settings}))
    assert importer.main([str(library), str(tmp_path), "--out", str(tmp_path / "run")]) == 0

    model = runtime.Model(library)
    model.load_weights(tmp_path / "run")
    assert model.parameters().keys() == found.case.weights.keys()
    for key, parameter in model.parameters().items():
        assert torch.equal(parameter, found.case.weights[key])


class Payload:
    def __init__(self, path: Path) -> None:
        self.path = path

    def __reduce__(self) -> tuple[object, ...]:
        return os.mkdir, (str(self.path),)


@pytest.fixture
def refusal(library: Compile, tmp_path: Path, capsys: pytest.CaptureFixture[str]):
    def run() -> str:
        assert (
            importer.main([str(library(TINY)), str(tmp_path), "--out", str(tmp_path / "run")]) == 1
        )
        assert not (tmp_path / "run").exists()
        return capsys.readouterr().err

    return run


@pytest.mark.filterwarnings("ignore:Detected pickle protocol")
@pytest.mark.parametrize(
    "save", [torch.save, lambda value, path: path.write_bytes(pickle.dumps(value))]
)
def test_pickled_code_does_not_run(save, refusal, tmp_path: Path) -> None:
    save(GOOD | {"extra": Payload(tmp_path / "ran")}, tmp_path / "step_1")
    assert "runs no pickled code" in refusal()
    assert not (tmp_path / "ran").exists()


def test_every_misfit_is_named(refusal, tmp_path: Path) -> None:
    torch.save(
        {"model.inner.embed_pos.embedding_weight": torch.ones(2, 3), "odd": torch.ones(4)},
        tmp_path / "step_1",
    )
    (tmp_path / "all_config.yaml").write_text("arch:\n  num_heads: 4\n")
    assert refusal().splitlines()[1:] == [
        "  it needs loopc -D heads=4, and the library has 2",
        "  model.inner.embed_pos.embedding_weight is [2, 3], but 'places' is [3, 2]",
        "  odd [4] has no parameter 'odd' to go to",
        "  no key holds 'low_start' [2]",
    ]


def test_unusable_files(refusal, tmp_path: Path) -> None:
    assert "no file named step_N" in refusal()
    torch.save(GOOD, tmp_path / "step_1")
    (tmp_path / "step_2").write_bytes((tmp_path / "step_1").read_bytes()[:300])
    assert "step_2 is damaged" in refusal()
    (tmp_path / "step_2").unlink()
    (tmp_path / "all_config.yaml").write_text("arch: {causal: true}")
    assert "causal is True" in refusal()
    (tmp_path / "all_config.yaml").write_text("arch: {stepsize: 0.25}")
    assert "stepsize is 0.25" in refusal()


def test_options_carry_over_and_nothing_is_overwritten(library: Compile, tmp_path: Path) -> None:
    torch.save(
        {"model": {key: 0 * value for key, value in GOOD.items()}, "ema": GOOD, "step": 1},
        tmp_path / "last.pt",
    )
    (tmp_path / "all_config.yaml").write_bytes(
        b"\xef\xbb\xbfarch:\r\n  fp_thresh: 25e-2\r\n  rms_norm_eps: 1e-5\r\n  num_heads: '2'\r\n"
    )
    arguments = [str(library(TINY)), str(tmp_path / "last.pt"), "--out", str(tmp_path / "run")]
    assert [importer.main(arguments) for _ in range(2)] == [0, 1]
    model = runtime.Model(library(TINY))
    model.load_weights(tmp_path / "run")
    assert model.options()["tolerance"] == 0.25 and model.parameters()["low_start"].tolist() == [
        1,
        1,
    ]
