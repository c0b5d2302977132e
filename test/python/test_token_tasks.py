"""Mazes and built sets, through the `loop` command."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import safetensors.numpy
from support.commands import json_lines, loop
from support.programs import Compile
from support.solvers import Solver

from bench.libraries import ROOT

SHARED = ROOT.parent / "shared/data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="no public data")

# With identity weights it answers with its question, plus whatever `marks` has for the puzzle.
COPY = """
import std.losses

solver copy(cells = 4, vocab = 6, puzzles = 1) {
  geometry euclidean
  input tokens: token[cells]
  input puzzle: token[]
  target labels: token[cells]
  param table = zeros([vocab, vocab])
  param marks = zeros([puzzles, cells * vocab])
  state z = zeros([cells, vocab])
  iterate at most 1 { damp z = table[tokens] + reshape(marks[puzzle], [cells, vocab]) }
  readout logits = z
  train {
    batch 1
    steps 60
    metric id = float(puzzle)
    metric first = float(tokens)[0]
    metric least_label = min(float(labels))
    loss softmax_loss(logits, labels)
    adamw(lr = 0.1)
  }
}
"""
Copier = Callable[..., Solver]


@pytest.fixture
def copier(library: Compile, tmp_path: Path) -> Copier:
    def make(cells: int, vocab: int, puzzles: int = 1, path: tuple[int, ...] = ()) -> Solver:
        marks = np.zeros((puzzles, cells, vocab), np.float32)
        marks[:, list(path), -1] = 2
        weights = {"table": np.eye(vocab, dtype=np.float32), "marks": marks.reshape(puzzles, -1)}
        safetensors.numpy.save_file(weights, tmp_path / "weights.safetensors")
        sizes = ["-D", f"cells={cells}", "-D", f"vocab={vocab}", "-D", f"puzzles={puzzles}"]
        return Solver(library(COPY, *sizes), tmp_path / "weights.safetensors")

    return make


def build(folder: Path, **changes: Any) -> Path:
    """Two sets. Each example's first token names it; puzzles 1 and 2 are variants of one group."""
    inputs = np.array([[first, 1, 1, 0] for first in range(1, 6)])
    sets = {
        "a": {
            "inputs": inputs[:4].astype("u1"),
            "labels": inputs[:4].astype("i8"),
            "puzzle_identifiers": [1, 2],
            "puzzle_indices": [0, 2, 4],
            "group_indices": [0, 2],
        },
        "b": {
            "inputs": inputs[4:].astype("i4"),
            "labels": [[5, 0, 1, 2]],
            "puzzle_identifiers": [3],
            "puzzle_indices": [0, 1],
            "group_indices": [0, 1],
        },
    }
    metadata = {
        "seq_len": 4,
        "vocab_size": 6,
        "ignore_label_id": 0,
        "num_puzzle_identifiers": 4,
        "sets": list(sets),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, arrays in sets.items():
        for part, array in arrays.items():
            np.save(folder / f"{name}__{part}", changes.get(f"{name}__{part}", array))
    (folder / "dataset.json").write_text(json.dumps(metadata | changes))
    return folder


def test_another_shortest_path_is_valid_but_not_exact(copier: Copier, tmp_path: Path) -> None:
    data = tmp_path / "mazes"
    data.write_text("question,answer\nS  G,So G\nS  G,S oG\nS# G,\n")
    solver = copier(4, 6, path=(1,))
    lines = json_lines(solver.solve(data, "--json"))
    assert [line["valid"] for line in lines] == [True, True, False]
    assert solver.scores(data)["exact_accuracy"] == pytest.approx(1 / 3)


def test_drawn_maze(copier: Copier, tmp_path: Path) -> None:
    data = tmp_path / "maze.txt"
    data.write_text("S\n G\n")
    assert "  S.      So\n  .G  ->  .G\n" in copier(4, 6, path=(1,)).solve(data)
    assert "does not fit mazes of side 2" in copier(81, 11).solve(data, status=1)
    data.write_text("S#\n#G\n")
    assert "maze.txt:1: this maze has no path" in copier(4, 6).evaluate(data, status=1)


def test_generated_mazes_are_trained_on_as_they_are(copier: Copier, tmp_path: Path) -> None:
    data = tmp_path / "mazes.csv"
    loop("data", "maze", "--count", 1, "--side", 2, "--min-path", 3, "--out", data)
    solver = copier(4, 6)._replace(weights=tmp_path / "run")
    solver.train(data)
    assert len({step["first"] for step in solver.metrics()}) == 1
    assert solver.scores(data)["exact_accuracy"] == 1


def test_an_epoch_takes_one_puzzle_of_each_group(copier: Copier, tmp_path: Path) -> None:
    solver = copier(4, 6, 4)._replace(weights=tmp_path / "run")
    solver.train(build(tmp_path / "data/train").parent)
    seen = [(step["id"], step["first"]) for step in solver.metrics()]
    epochs = {tuple(sorted(seen[start : start + 3])) for start in range(0, len(seen), 3)}
    assert epochs == {((1, 1), (1, 2), (3, 5)), ((2, 3), (2, 4), (3, 5))}
    assert {step["least_label"] for step in solver.metrics()} == {-100}
    other = build(tmp_path / "other", b__labels=[[5, 0, 1, 3]])
    assert "with hash" in solver.train(other, status=1)


def test_built_set_is_scored_in_order(copier: Copier, tmp_path: Path) -> None:
    solver, data = copier(4, 6, 4), build(tmp_path / "test").parent
    assert solver.answers(data) == [f"[{first},1,1,0]" for first in range(1, 6)]
    assert solver.scores(data)["exact_accuracy"] == 0.8
    assert solver.scores(data, "--limit", 4)["exact_accuracy"] == 1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"b__inputs": [[6, 1, 1, 1]]}, "b__inputs.npy: row 0 has the value 6, but vocab_size"),
        ({"b__labels": [[1, 1, 1, 1]] * 2}, "b__labels.npy: it has 2 rows, but there are 1"),
        ({"a__puzzle_identifiers": [1, 4]}, "num_puzzle_identifiers in dataset.json allows"),
        ({"a__puzzle_identifiers": [1]}, "but there are 2 puzzles"),
        ({"a__puzzle_indices": [0, 2, 3]}, "must run from 0 to 4"),
        ({"a__puzzle_indices": [0, 9, 4]}, "row 1 has the offset 9"),
        ({"a__group_indices": [0, 0, 2]}, "offsets must rise"),
        ({"seq_len": 5}, "a__inputs.npy: its shape is [4, 4]"),
        ({"seq_len": -1}, "'seq_len' must be a positive"),
        ({"sets": ["c"]}, "c__inputs.npy: No such file"),
        ({"sets": 3}, "dataset.json: "),
        ({"num_puzzle_identifiers": 9}, "takes only 4 different tokens, and the data has 9"),
    ],
)
def test_refusals(copier: Copier, tmp_path: Path, changes: dict[str, Any], cause: str) -> None:
    assert cause in copier(4, 6, 4).evaluate(build(tmp_path / "set", **changes), status=1)


@needs_shared
@pytest.mark.parametrize(
    ("built", "text", "cells", "vocab"),
    [
        ("maze/built", "maze/csv/test.csv", 900, 6),
        ("built/sudoku-tiny", "sudoku/extreme/test_hard.csv", 81, 11),
    ],
)
def test_built_puzzles_are_judged_and_drawn_like_their_text(
    copier: Copier, built: str, text: str, cells: int, vocab: int
) -> None:
    def shown(data: str) -> list[str]:
        output = copier(cells, vocab).solve(SHARED / data, "--limit", 20)
        return [line.split(": ", 1)[-1] for line in output.splitlines()]

    assert shown(built) == shown(text)
