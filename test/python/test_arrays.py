"""A task of one's own: named arrays, bound to a program by the `loop` command."""

import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch
from support.programs import Compile
from support.solvers import Solver

Arrays = dict[str, Any]

# Its readouts show what it was given.
ECHO = """
solver echo {
  geometry euclidean
  input x: float[3, 4]
  input valid: token[3]
  input puzzle: token[]
  param gain = full([], 1)
  state z = zeros([3, 4])
  iterate at most 1 { damp z = gain * x }
  readout answer = z
  readout mask = float(valid) + float(puzzle)
}
"""
TAGGER = """
import std.layers, std.losses

solver tagger(length = 6) {
  geometry euclidean
  input tokens: token[length]
  target labels: token[length]
  param table = zeros([5, 5])
  state z = zeros([length, 5])
  iterate at most 1 { damp z = table[tokens] }
  readout logits = z
  train {
    batch 8
    steps 20
    loss softmax_loss(logits, labels)
    adamw(lr = 0.1)
  }
}
"""
X = np.arange(24).reshape(2, 3, 4)
TOKENS = np.random.default_rng(0).integers(0, 5, (32, 6))
LABELS = (TOKENS + 1) % 5


def npz(folder: Path, arrays: Arrays) -> Path:
    np.savez(folder / "data.npz", **arrays)
    return folder / "data.npz"


def deflated(folder: Path, arrays: Arrays) -> Path:
    np.savez_compressed(folder / "data.npz", **arrays)
    return folder / "data.npz"


def zip64(folder: Path, arrays: Arrays) -> Path:
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 1)
        return npz(folder, arrays)


def tensors(folder: Path, arrays: Arrays) -> Path:
    safetensors.numpy.save_file(arrays, folder / "data")
    return folder / "data"


def npy_files(folder: Path, arrays: Arrays) -> Path:
    folder.mkdir(exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / name, array)
    return folder


def echoed(echo: Solver, data: Path, readout: str = "answer") -> list[Any]:
    return [json.loads(answer)[readout] for answer in echo.answers(data)]


@pytest.fixture(scope="module")
def echo(library: Compile, tmp_path_factory: pytest.TempPathFactory) -> Solver:
    weights = tensors(tmp_path_factory.mktemp("echo"), {"gain": np.ones((), np.float32)})
    return Solver(library(ECHO), weights)


@pytest.fixture(scope="module")
def tagger(library: Compile, tmp_path_factory: pytest.TempPathFactory) -> Solver:
    folder = tmp_path_factory.mktemp("tagger")
    solver = Solver(library(TAGGER), folder / "run")
    solver.train(npz(folder, {"tokens": TOKENS, "labels": LABELS}))
    return solver


@pytest.mark.parametrize("save", [npz, deflated, zip64, tensors, npy_files])
def test_every_container_holds_the_same_data(
    tagger: Solver, tmp_path: Path, save: Callable[[Path, Arrays], Path]
) -> None:
    data = save(tmp_path, {"tokens": TOKENS.astype("u1"), "labels": LABELS.astype("f4")})
    assert "nothing to do" in tagger.train(data)


def test_other_data_is_told_apart(tagger: Solver, tmp_path: Path) -> None:
    labels = LABELS.copy()
    labels[17, 3] = -100
    assert "data" in tagger.train(npz(tmp_path, {"tokens": TOKENS, "labels": labels}), status=1)


@pytest.mark.parametrize(
    "x",
    [
        X % 2 == 0,
        *((X - 9).astype(kind) for kind in ["i1", ">i2", "<i4", ">i8"]),
        *((X * 11).astype(kind) for kind in ["u1", "<u2", ">u4", "<u8"]),
        *((X / -8).astype(kind) for kind in ["<f2", ">f4", "<f8"]),
        np.asfortranarray(X),
    ],
    ids=lambda x: x.dtype.str,
)
def test_types_and_layouts(echo: Solver, tmp_path: Path, x: Any) -> None:
    assert echoed(echo, npz(tmp_path, {"x": x})) == x.tolist()


def test_bfloat16(echo: Solver, tmp_path: Path) -> None:
    safetensors.torch.save_file({"x": torch.tensor(X / -4).bfloat16()}, tmp_path / "data")
    assert echoed(echo, tmp_path / "data") == (X / -4).tolist()


def test_short_and_ragged_examples_are_padded_and_masked(echo: Solver, tmp_path: Path) -> None:
    x = X[:, :2, :3].astype(float)
    assert echoed(echo, npz(tmp_path, {"x": x}), "mask") == [[1, 1, 0]] * 2
    x[0, 1] = np.nan
    data = npz(tmp_path, {"x": x, "lengths": [1, 2], "puzzle": [[0], [10]]})
    assert echoed(echo, data) == np.pad(np.nan_to_num(x), [(0, 0), (0, 1), (0, 1)]).tolist()
    assert echoed(echo, data, "mask") == [[1, 0, 0], [11, 11, 10]]


@pytest.mark.parametrize("name", ["y", "answer"])
def test_mean_squared_error_leaves_out_padding(echo: Solver, tmp_path: Path, name: str) -> None:
    y = X + np.array([1, 3]).reshape(2, 1, 1)
    scores = echo.scores(npz(tmp_path, {"x": X, name: y, "lengths": [3, 1]}))
    assert scores["mean_squared_error"] == (3 * 1 + 1 * 9) / 4


def test_exact_match_is_over_the_labelled_places(tagger: Solver, tmp_path: Path) -> None:
    labels = LABELS.copy()
    labels[:8, 0], labels[8:16, 0], labels[16:, 5] = TOKENS[:8, 0], -100, TOKENS[16:, 5]
    data = npz(tmp_path, {"tokens": TOKENS, "labels": labels, "lengths": [6] * 16 + [5] * 16})
    assert tagger.scores(data)["exact_accuracy"] == 0.75


def test_padding_is_not_trained_on(tagger: Solver, tmp_path: Path) -> None:
    untrained = tagger._replace(weights=tmp_path / "run")
    untrained.train(npz(tmp_path, {"tokens": [[0]], "labels": [[3]]}))
    assert untrained.answers(npz(tmp_path, {"tokens": [[0]]})) == ["[3,3,3,3,3,3]"]


def test_weights_load_at_another_length(tagger: Solver, library: Compile, tmp_path: Path) -> None:
    longer = tagger._replace(library=library(TAGGER, "-D", "length=12"))
    answers = longer.answers(npz(tmp_path, {"tokens": TOKENS.reshape(16, 3, 4)}))
    assert [json.loads(answer) for answer in answers] == LABELS.reshape(16, 12).tolist()


def test_purpose_picks_the_split(tagger: Solver, tmp_path: Path) -> None:
    npy_files(tmp_path / "train", {"tokens": TOKENS, "labels": LABELS})
    assert "nothing to do" in tagger.train(tmp_path)
    assert "to use the other split" in tagger.evaluate(tmp_path, status=1)
    npy_files(tmp_path / "test", {"tokens": TOKENS[:3], "labels": LABELS[:3]})
    assert tagger.scores(tmp_path)["examples"] == 3


def test_unused_array_is_named_but_not_opened(tagger: Solver, tmp_path: Path) -> None:
    output = tagger.solve(npz(tmp_path, {"tokens": [[0, 1]], "notes": np.array([{}])}))
    assert "array 'notes' is not used" in output
    assert "tokens = [0,1,0,0,0,0]\n  -> [1,2,1,1,1,1]" in output


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"tokens": None}, "needs an array for `tokens: token[6]`, and the arrays are labels"),
        ({"labels": None}, "no array scores"),
        ({"tokens": TOKENS * 0 + 0.5}, "row 0 of array 'tokens' has the value 0.5"),
        ({"tokens": TOKENS * 0 + 2**32}, "whole numbers from 0 to 4"),
        ({"labels": LABELS * 0 + 5}, "array 'labels' has the value 5"),
        ({"tokens": TOKENS.reshape(16, 12)}, "but not longer"),
        ({"tokens": TOKENS[:, 0]}, "needs 2 axes"),
        ({"tokens": 3}, "needs a first axis"),
        ({"tokens": TOKENS[:0]}, "it is empty"),
        ({"tokens": TOKENS[1:]}, "has 32 rows and array 'tokens' has 31"),
        ({"tokens": TOKENS.astype(object)}, "tokens.npy: it holds pickled"),
        ({"tokens": TOKENS.astype(complex)}, 'its type is "<c16"'),
        ({"tokens": np.zeros(32, "i4,f4")}, "structured"),
        ({"lengths": [7] * 32}, "row 0 of array 'lengths' is 7"),
    ],
)
def test_refusals(tagger: Solver, tmp_path: Path, change: Arrays, cause: str) -> None:
    arrays = {"tokens": TOKENS, "labels": LABELS} | change
    data = npz(tmp_path, {name: array for name, array in arrays.items() if array is not None})
    assert cause in tagger.evaluate(data, status=1)


def test_floats_must_be_finite(echo: Solver, tmp_path: Path) -> None:
    assert "finite 32-bit floats" in echo.solve(npz(tmp_path, {"x": X * 1e300}), status=1)


def test_null_metadata(echo: Solver, tmp_path: Path) -> None:
    entry = {"dtype": "F64", "shape": X.shape, "data_offsets": [0, 8 * X.size]}
    header = json.dumps({"__metadata__": None, "x": entry}).encode()
    data = tmp_path / "null.safetensors"
    data.write_bytes(len(header).to_bytes(8, "little") + header + X.astype("f8").tobytes())
    assert echoed(echo, data) == echoed(echo, npz(tmp_path, {"x": X}))


@pytest.mark.parametrize("save", [npz, deflated])
def test_damaged_archive_is_refused(save: Callable, tagger: Solver, tmp_path: Path) -> None:
    data = save(tmp_path, {"tokens": TOKENS})
    whole = bytearray(data.read_bytes())
    data.write_bytes(whole[:-30])
    assert "damaged or cut short" in tagger.solve(data, status=1)
    checksum = whole.rindex(b"PK\1\2") + 16
    whole[checksum] ^= 1
    data.write_bytes(whole)
    assert "tokens.npy: it is damaged" in tagger.solve(data, status=1)
