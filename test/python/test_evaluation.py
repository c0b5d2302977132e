"""`loop eval` in samples, in shards, resumed, and with whole-batch halting."""

import json
from pathlib import Path
from typing import Any

import looplang
import pytest
from safetensors.torch import save_file
from support.commands import PUZZLES, Run, small_run
from support.programs import Compile

# It halts after as many iterations as its first cell's token, or at once on padding.
COUNTING = """
solver counting {
  input tokens: token[81]
  iterate at most 99 { halt converged if iteration + 1 >= float(tokens)[0] }
  readout logits = one_hot(tokens, 11)
}
"""


@pytest.fixture(scope="module")
def run(library: Compile, tmp_path_factory: pytest.TempPathFactory) -> Run:
    run = small_run(library, tmp_path_factory.mktemp("evaluation"))
    run.train()
    return run


def predictions(folder: Path) -> dict[int, dict[str, Any]]:
    files = folder.glob("predictions*.jsonl")
    lines = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    assert len(lines) == len({line["index"] for line in lines})
    return {line["index"]: line for line in lines}


def test_predictions_are_the_answers(run: Run, tmp_path: Path) -> None:
    assert run.evaluate("--out", tmp_path) == run.evaluate()
    saved = predictions(tmp_path)
    for index, line in enumerate(run.solve()):
        assert line.items() <= saved[index].items()


def test_resumes_after_a_cut_line(run: Run, tmp_path: Path) -> None:
    report, whole = run.evaluate("--out", tmp_path), predictions(tmp_path)
    file = tmp_path / "predictions.jsonl"
    kept = file.read_text()[: file.stat().st_size // 2].replace("capped", "CAPPED")
    file.write_text(kept)
    resumed = run.evaluate("--out", tmp_path)
    assert resumed["status"]["CAPPED"] == kept[: kept.rindex("\n")].count("CAPPED") > 0
    assert resumed | {"status": report["status"]} == report
    assert predictions(tmp_path).keys() == whole.keys()


def test_shards_add_up(run: Run, tmp_path: Path) -> None:
    sizes = [run.evaluate("--out", tmp_path, "--shard", f"{i}/3")["examples"] for i in (3, 1, 2)]
    assert sizes == [23, 24, 23] and len(predictions(tmp_path)) == PUZZLES
    assert run.evaluate("--out", tmp_path) == run.evaluate()
    assert not (tmp_path / "predictions.jsonl").read_text()


def test_sample_follows_the_seed(run: Run, tmp_path: Path) -> None:
    def sample(count: int, seed: int) -> dict[int, dict[str, Any]]:
        run.evaluate("--out", tmp_path / f"{count}-{seed}", "--sample", count, "--seed", seed)
        return predictions(tmp_path / f"{count}-{seed}")

    small, large, other = sample(10, 1), sample(30, 1), sample(10, 2)
    assert len(small) == 10 and max(small) > 10 and small.keys() != other.keys()
    assert all(large[index] == line for index, line in small.items())


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--seed", 1], "seed was 0, and is now 1"),
        (["--set", "tolerance=0.5"], "option tolerance was 0.01"),
        (["--set", "head.scale=1"], "the hash of the weights was"),
        (["--halting", "batch"], "halting was by example"),
        (["--shard", "4/3"], "I from 1 to N"),
    ],
)
def test_refusals(flags: list[object], cause: str, run: Run, tmp_path: Path) -> None:
    run.evaluate("--out", tmp_path, "--limit", 2)
    assert cause in run.command(
        "eval", "--data", run.data, "--out", tmp_path, "--limit", 2, *flags, status=1
    )


def test_damaged_prediction_is_named(run: Run, tmp_path: Path) -> None:
    run.evaluate("--out", tmp_path)
    (tmp_path / "predictions.old.jsonl").write_text('\n \r\n{"index": 1}\n')
    output = run.command("eval", "--data", run.data, "--out", tmp_path, status=1)
    assert "predictions.old.jsonl:3: this is no prediction" in output


@pytest.mark.parametrize("share", [0.1, 0.5, 0.99])
def test_altered_library_or_checkpoint_is_refused(share: float, run: Run, tmp_path: Path) -> None:
    def altered(path: Path) -> Path:
        contents = bytearray(path.read_bytes())
        contents[int(share * len(contents))] ^= 1
        (tmp_path / path.name).write_bytes(contents)
        return tmp_path / path.name

    output = run._replace(library=altered(run.library)).command("solve", run.data, status=1)
    assert "has changed since loopc wrote it" in output
    damaged = run._replace(weights=altered(run.weights / "checkpoint.safetensors"))
    assert "not a valid safetensors file" in damaged.command("solve", run.data, status=1)


def test_library_with_a_damaged_end_is_refused(run: Run, tmp_path: Path) -> None:
    whole, damaged = run.library.read_bytes(), run._replace(library=tmp_path / "damaged.so")
    for contents in (whole[:-1], whole + b"\n", whole[: len(whole) // 2].ljust(len(whole), b"\0")):
        damaged.library.write_bytes(contents)
        assert "has changed since loopc wrote it" in damaged.command("solve", run.data, status=1)


def test_weights_that_are_not_finite_are_refused(run: Run, tmp_path: Path) -> None:
    weights = dict(looplang.load(run.library).state_dict())
    weights["embed.tokens"][0, 0] = float("nan")
    save_file(weights, tmp_path / "nan.safetensors")
    output = run._replace(weights=tmp_path / "nan.safetensors").command("solve", run.data, status=1)
    assert "parameter 'embed.tokens' is not finite" in output


def test_interval_is_wilsons(run: Run, library: Compile, tmp_path: Path) -> None:
    """A program that copies its puzzle is right on just those with no blank."""
    rows = [
        (solution if i < 8 else puzzle, solution)
        for i, (puzzle, solution) in enumerate(run.rows()[:10])
    ]
    (tmp_path / "mixed.csv").write_text(
        "".join(f"{puzzle},{solution}\n" for puzzle, solution in rows)
    )
    report = Run(library(COUNTING), None, tmp_path / "mixed.csv").evaluate()
    assert report["exact_accuracy"] == report["valid_share"] == 0.8
    assert report["exact_interval"] == pytest.approx([0.4902, 0.9433], abs=1e-4)


def test_whole_batch_waits_for_its_worst(run: Run, library: Compile, tmp_path: Path) -> None:
    counting = Run(library(COUNTING), None, run.data)
    own = [line["iterations"] for line in counting.solve()]
    assert len(set(own)) > 3
    for shard in ("1/2", "2/2"):
        counting.evaluate("--halting", "batch", "--batch", 8, "--out", tmp_path, "--shard", shard)
    assert len(predictions(tmp_path)) == PUZZLES
    for index, line in predictions(tmp_path).items():
        first = index // 8 * 8
        assert (line["iterations"], line["status"]) == (max(own[first : first + 8]), "converged")
