"""The `loop` command, as a user runs it."""

import json
from pathlib import Path
from typing import Any

import pytest
from support.commands import PUZZLES, SMALL, Run, loop, small_run
from support.programs import Compile

from bench.libraries import ROOT


@pytest.fixture(scope="module")
def run(library: Compile, tmp_path_factory: pytest.TempPathFactory) -> Run:
    run = small_run(library, tmp_path_factory.mktemp("command"))
    run.train()
    return run


@pytest.fixture(scope="module")
def answers(run: Run) -> list[dict[str, Any]]:
    answers = run.solve("--batch", 64, "--threads", 2)
    assert len(answers) == PUZZLES
    assert len({answer["iterations"] for answer in answers}) > 2, "slots should refill unevenly"
    return answers


@pytest.mark.parametrize(("batch", "threads"), [(1, 1), (1, 2), (64, 1)])
def test_answers_do_not_depend_on_batch_or_threads(
    run: Run, answers: list[dict[str, Any]], batch: int, threads: int
) -> None:
    assert run.solve("--batch", batch, "--threads", threads) == answers


def test_non_finite_example_is_flagged_and_harms_no_other(
    run: Run, answers: list[dict[str, Any]], library: Compile
) -> None:
    poisoned = run._replace(library=library(SMALL, "-D", "poisoned=true")).solve()
    is_poisoned = [puzzle.startswith("9") for puzzle, _ in run.rows()]
    assert any(is_poisoned)
    for actual, healthy, expect_nan in zip(poisoned, answers, is_poisoned, strict=True):
        if expect_nan:
            assert (actual["status"], actual["valid"]) == ("non-finite", False)
        else:
            assert actual == healthy


def test_resumed_run_equals_an_unbroken_one(
    run: Run, answers: list[dict[str, Any]], tmp_path: Path
) -> None:
    broken = run._replace(weights=tmp_path / "run")
    assert "Stopped after step 1 " in broken.train("--minutes", 1e-9)
    assert "Resuming" in broken.train()
    assert broken.solve() == answers


def test_only_the_same_program_resumes(run: Run, library: Compile) -> None:
    assert "nothing to do" in run._replace(library=library(SMALL + "# Rebuilt.")).train()
    edited = library(SMALL.replace("else 1)", "else -1)"))
    assert "the program has changed" in run._replace(library=edited).train(status=1)


def test_inference_inherits_the_options_that_training_set(
    run: Run, library: Compile, tmp_path: Path
) -> None:
    tuned = run._replace(weights=tmp_path / "run")
    tuned.train("--set", "lambda=0.3")
    assert tuned.solve() == tuned.solve("--set", "lambda=0.3") != tuned.solve("--set", "lambda=0.1")
    shorter = library(SMALL.replace("cap = 25", "cap = 2"))
    report = loop("eval", shorter, "--weights", tuned.weights, "--data", run.data)
    assert "using --set lambda=0.3" in report
    assert "worst 2\n" in report


@pytest.mark.parametrize(
    ("flags", "batch"), [([], 6), (["--set", "batch=99"], 64), (["--batch", 65], 65)]
)
def test_bench_trains_at_a_modest_batch(run: Run, flags: list[object], batch: int) -> None:
    report = json.loads(loop("bench", run.library, "--json", "--seconds", 0, *flags))
    assert report["train_step_batch"] == batch


def test_eval_agrees_with_solve(run: Run, answers: list[dict[str, Any]]) -> None:
    report = json.loads(
        loop("eval", run.library, "--weights", run.weights, "--data", run.data, "--json")
    )
    exact = [answer["answer"] == row[1] for answer, row in zip(answers, run.rows(), strict=True)]
    assert [answer["valid"] for answer in answers] == exact
    assert report["examples"] == PUZZLES
    assert report["exact_accuracy"] == pytest.approx(sum(exact) / PUZZLES)
    assert report["mean_iterations"] == pytest.approx(
        sum(a["iterations"] for a in answers) / PUZZLES
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--set", "tolerence=1"], "cannot set 'tolerence'"),
        (["--validate-set", "tolerence=1"], "cannot set 'tolerence'"),
        (["--validate-set", "cap"], "--validate-set takes NAME=VALUE"),
        (["--set", "d=8"], "fixed at compile time"),
    ],
)
def test_mistaken_setting_leaves_no_run(
    flags: list[str], cause: str, run: Run, tmp_path: Path
) -> None:
    mistaken = run._replace(weights=tmp_path / "run")
    assert cause in mistaken.train("--validate", run.data, *flags, status=1)
    assert not mistaken.weights.exists()


def test_info_counts_the_published_parameters(library: Compile) -> None:
    assert "6,830,211 parameters" in loop("info", library(ROOT / "examples/sfprm.loop"))
