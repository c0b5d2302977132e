"""ARC and ProsQA through the `loop` command."""

import hashlib
import json
import random
from pathlib import Path
from typing import Any

import pytest
from safetensors.torch import load_file
from support.commands import json_lines, loop
from support.programs import Compile

from bench.libraries import ROOT

PROSQA = ROOT.parent / "shared/data/prosqa"

# Each cell's answer is a function of its token, so this can learn to copy a grid.
COPIER = """
import std.losses

solver copier(puzzles = 13) {
  input tokens: token[25]
  input puzzle: token[]
  target labels: token[25]
  param table = zeros([12, 12])
  param offset = zeros([puzzles, 12])
  state z = zeros([25, 12])
  iterate at most 1 { z = table[tokens] + 0.01 * offset[puzzle] }
  readout logits = z
  train {
    batch 16
    steps 30
    segments of 1, at most 1
    loss softmax_loss(logits, labels)
    adamw(lr = 0.1)
  }
}
"""
CURRICULUM = """
import std.ufm_prosqa

solver curriculum extends ufm_prosqa(length = 128, d = 16, heads = 2, layers = 1,
                                     time_features = 8, time_width = 8) {
  target path: token[6]
  target hops: token[]
  train {
    batch 4
    steps 2
    metric length_of_path = float(hops)
    metric ends_at_label = float(path)[-1] == float(label)
  }
}
"""
REACHABILITY = ROOT / "stdlib/reachability.loop"


def report(*arguments: object) -> dict[str, Any]:
    return json_lines(loop("eval", *arguments, "--json"))[0]


@pytest.fixture
def copying(tmp_path: Path) -> Path:
    """Three tasks whose outputs are their inputs."""
    draw = random.Random(0)

    def pair() -> dict[str, list[list[int]]]:
        grid = [[draw.randrange(10) for _ in range(4)] for _ in range(3)]
        return {"input": grid, "output": grid}

    for name in ["training/a", "evaluation/b", "evaluation/c"]:
        file = tmp_path / "tasks" / f"{name}.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"train": [pair(), pair()], "test": [pair()]}))
    return tmp_path / "tasks"


@pytest.fixture
def questions(tmp_path: Path) -> Path:
    file = tmp_path / "questions.json"
    loop("data", "prosqa", "--count", 20, "--vertices", 24, "--hops", 4, "--seed", 1, "--out", file)
    return file


def test_arc_is_trained_scored_and_drawn(library: Compile, copying: Path, tmp_path: Path) -> None:
    solver, run = library(COPIER), tmp_path / "run"
    loop("train", solver, "--data", copying, "--out", run)
    scores = report(solver, "--weights", run, "--data", copying)
    assert (scores["examples"], scores["exact_accuracy"]) == (2 * 4, 1)
    assert scores["pass@1"] == scores["pass@100"] == 1
    other_split = copying / "evaluation"
    assert "ARC tasks" in loop("eval", solver, "--weights", run, "--data", other_split, status=1)

    grid = json.loads((copying / "evaluation/b.json").read_text())["test"][0]["input"]
    top = "".join(map(str, grid[0]))
    assert f"  {top}  ->  {top}\n" in loop("solve", solver, "--weights", run, copying)


@pytest.mark.parametrize("count", [1, 3])
def test_arc_validates_on_withheld_pairs(
    count: int, library: Compile, copying: Path, tmp_path: Path
) -> None:
    """Only the pairs that should be withheld have colour 9, which the copier then cannot learn."""
    plain, marked = ({"input": [[colour]], "output": [[colour]]} for colour in (0, 9))
    tests = {"input": [[0, 0]], "output": [[0, 0]]}
    (copying / "training/a.json").write_text(json.dumps({"train": [plain], "test": [marked]}))
    for name in "bc":
        task = {"train": [plain, marked if count == 3 else plain], "test": [tests]}
        (copying / f"evaluation/{name}.json").write_text(json.dumps(task))
    solver, run = library(COPIER, "-D", "puzzles=4"), tmp_path / "run"
    flags = [solver, "--data", copying, "--no-augment", "--out", run]
    assert "only 3 tasks" in loop("train", *flags, "--validate-tasks", 4, status=1)
    loop("train", *flags, "--validate-tasks", count)
    assert load_file(run / "checkpoint.safetensors")["weights/table"][9 + 2].count_nonzero() == 0
    assert json_lines((run / "metrics.jsonl").read_text())[-1]["validation_pass@2"] == 0
    output = loop("eval", solver, "--weights", run, "--data", copying)
    assert "validated best" in output and "(2 of 2 exactly right" in output


def test_arc_tests_do_not_score_the_weights_they_chose(
    library: Compile, copying: Path, questions: Path, tmp_path: Path
) -> None:
    solver, run = library(COPIER), tmp_path / "run"
    refusal = loop(
        "train", solver, "--data", questions, "--out", run, "--validate-tasks", 1, status=1
    )
    assert "only ARC's JSON files" in refusal
    loop("train", solver, "--data", copying, "--out", run, "--validate", copying)
    assert "using the latest weights" in loop(
        "eval", solver, "--weights", run, "--data", copying, "--limit", 2
    )


def test_arc_needs_an_id_for_each_task(library: Compile, copying: Path, tmp_path: Path) -> None:
    solver = library(COPIER, "-D", "puzzles=3")
    message = loop("train", solver, "--data", copying, "--out", tmp_path / "run", status=1)
    assert "its puzzle table ends at id 2" in message
    assert "4 rows here, and 3 more for each augmentation" in message


def test_generated_questions_are_the_same_everywhere(questions: Path) -> None:
    assert hashlib.sha256(questions.read_bytes()).hexdigest()[:16] == "b36c49c1cc93d3f9"
    assert "12 hops need at least 26 vertices" in loop("data", "prosqa", "--hops", 12, status=1)


def test_prosqa_trains_with_a_curriculum(library: Compile, questions: Path, tmp_path: Path) -> None:
    solver, run = library(CURRICULUM), tmp_path / "run"
    loop("train", solver, "--data", questions, "--out", run)
    step = json.loads((run / "metrics.jsonl").read_text().splitlines()[0])
    assert (step["length_of_path"], step["ends_at_label"]) == (4, 1)
    assert report(solver, "--weights", run, "--data", questions)["examples"] == 20


def test_reachability_needs_a_step_for_each_hop(library: Compile, questions: Path) -> None:
    def accuracy(steps: int) -> float:
        flags = ["--data", questions, "--set", f"flow_steps={steps}"]
        return float(report(library(REACHABILITY), *flags)["exact_accuracy"])

    assert accuracy(3) < 0.8
    assert accuracy(4) == 1


@pytest.mark.skipif(not PROSQA.exists(), reason="the public files are absent")
@pytest.mark.parametrize("split", ["valid", "test"])
@pytest.mark.parametrize("suffix", ["", "_graph_4_coconut"])
def test_reachability_answers_prosqa(library: Compile, split: str, suffix: str) -> None:
    file = PROSQA / f"prosqa_{split}{suffix}.json"
    assert report(library(REACHABILITY), "--data", file)["exact_accuracy"] == 1
