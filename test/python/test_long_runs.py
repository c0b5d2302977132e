"""Training that is killed, runs out of disk, is validated, or is shared among processes."""

import json
import os
import random
import resource
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import simulator
import torch
from looplang import distributed
from parity.comparison import Tensors, Tolerance, compare
from safetensors import safe_open
from safetensors.torch import load_file
from support.commands import Run, finish, json_lines, small_run, start
from support.programs import Compile, require

TO_ROUNDING = {"*": Tolerance(absolute=1e-7, of_largest=1e-4)}


@pytest.fixture
def run(library: Compile, tmp_path: Path) -> Run:
    return small_run(library, tmp_path)


def checkpoint(run: Run) -> Tensors:
    return load_file(run.weights / "checkpoint.safetensors")


def log(run: Run) -> list[dict[str, float]]:
    return [json.loads(line) for line in (run.weights / "metrics.jsonl").read_text().splitlines()]


def logged_steps(run: Run) -> int:
    path = run.weights / "metrics.jsonl"
    return path.read_bytes().count(b"\n") if path.exists() else 0


def wait_for_step(run: Run, step: int, process: subprocess.Popen[str]) -> None:
    while logged_steps(run) < step and process.poll() is None:
        time.sleep(0.001)


def wait_for_handler(process: subprocess.Popen[str]) -> None:
    """Until it catches SIGTERM."""
    while process.poll() is None:
        caught = Path(f"/proc/{process.pid}/status").read_text().split("SigCgt:")[1].split()[0]
        if int(caught, 16) >> (signal.SIGTERM - 1) & 1:
            return
        time.sleep(0.001)


def test_killed_at_random_moments(run: Run) -> None:
    """A checkpoint after every step puts most of the kills inside one."""
    flags = ["--steps", 200, "--save-every", 0, "--validate", run.data, "--validate-sample", 2]
    run.train(*flags)
    broken, generator, kills = run.into("broken"), random.Random(0), 0
    for step in sorted(generator.sample(range(1, 180), 6)):
        process = broken.start(*flags)
        wait_for_step(broken, step, process)
        time.sleep(generator.uniform(0, 0.005))
        process.kill()
        process.communicate()
        kills += process.returncode == -signal.SIGKILL
    broken.train(*flags)
    assert kills
    for name in ("checkpoint.safetensors", "best.safetensors", "metrics.jsonl"):
        assert (broken.weights / name).read_bytes() == (run.weights / name).read_bytes()


def test_full_disk_leaves_the_checkpoint(run: Run) -> None:
    run.train("--minutes", 0)
    path = run.weights / "checkpoint.safetensors"
    before = path.read_bytes()

    def fill_disk() -> None:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2,) * 2)

    assert "cannot write" in finish(run.start(preexec_fn=fill_disk), status=1)
    assert path.read_bytes() == before and not list(run.weights.glob("*.partial"))
    assert "Resuming" in run.train()


def test_run_records_itself(run: Run, library: Compile) -> None:
    run.train("--seed", 5, "--set", "lambda=0.25")
    record = json.loads((run.weights / "run.json").read_text())
    assert (record["seed"], record["option lambda"], record["size d"]) == ("5", "0.25", "16")
    assert (run.weights / "source/stdlib/sfprm.loop").exists()
    again = run._replace(library=library(run.weights / record["source"]))
    assert "nothing to do" in again.train("--seed", 5, "--set", "lambda=0.25")


def test_training_from_weights(run: Run) -> None:
    run.train("--set", "ema=0")
    frozen = [word for rate in ("lr", "muon_lr", "puzzle_lr") for word in ("--set", f"{rate}=0")]
    run.into("tuned").train("--weights", run.weights, "--seed", 9, *frozen)
    weights = {name: value for name, value in checkpoint(run).items() if "weights/" in name}
    require(compare(checkpoint(run.into("tuned")), weights, TO_ROUNDING))
    assert "first weights" in run.into("tuned").train("--seed", 9, *frozen, status=1)


@pytest.mark.parametrize("name", [".", "checkpoint.safetensors"])
def test_run_cannot_start_from_its_own_weights(name: str, run: Run) -> None:
    run.train("--minutes", 0)
    assert "could then not resume" in run.train("--weights", run.weights / name, status=1)


def test_training_on_a_sample(run: Run) -> None:
    def trained_on(seed: int) -> set[tuple[int, ...]]:
        own = run.into(str(seed))
        own.train("--sample", 3, "--no-augment", "--seed", seed)
        return set(map(tuple, checkpoint(own)["slots/inputs/tokens"].tolist()))

    first, second = trained_on(0), trained_on(1)
    assert len(first) == len(second) == 3 and first != second
    assert "sample was 3" in run.into("0").train("--no-augment", status=1)


def test_validation_has_settings_of_its_own(run: Run) -> None:
    flags = ["--validate", run.data, "--validate-sample", 2, "--validate-set", "cap=2"]
    run.train(*flags)
    run.into("plain").train()
    assert {line["validation_iterations"] for line in log(run)} == {2}
    require(compare(checkpoint(run), checkpoint(run.into("plain")), {"*": Tolerance()}))
    assert max(line["iterations"] for line in run.solve()) > 2
    assert "validation's cap was 2, and is now 25" in run.train(*flags[:4], status=1)
    assert "need --validate" in run.train(*flags[4:], status=1)


def test_restarts_cannot_change_under_validation(run: Run, library: Compile) -> None:
    source = COLLAPSING.replace("  train {", "  restarts 1 select max level\n  train {")
    run = run._replace(library=library(source))
    run.train("--validate", run.data, "--minutes", 0)
    refusal = run.train("--validate", run.data, "--set", "restarts=8", status=1)
    assert "validation's restarts was 1, and is now 8" in refusal


ENDLESS = [
    "--validate-set",
    "cap=2e9",
    "--validate-set",
    "tolerance=-1",
    "--validate-set",
    "min_step=-1",
]


@pytest.mark.parametrize("ranks", [1, 2])
def test_signal_stops_a_validation(ranks: int, run: Run) -> None:
    flags = ["--steps", 2, "--validate", run.data, "--validate-every", 2, *ENDLESS]
    for _ in range(2):  # The second time, it has no step to take.
        *others, last = start_ranks(run, *[flags] * ranks)
        wait_for_handler(last)
        while not (run.weights / "checkpoint.safetensors").exists() and last.poll() is None:
            time.sleep(0.001)
        last.terminate()
        output = finish(last, status=128 + signal.SIGTERM) + "".join(map(finish, others))
        assert "Stopped after step 2 of 2" in output and checkpoint(run)["step"] == 2


@pytest.mark.parametrize("cut", [', "validation_', "{"])
def test_unfinished_validation_is_redone(cut: str, run: Run) -> None:
    """The log's last line has no scores, or is torn."""
    flags = ["--validate", run.data, "--validate-sample", 2, "--validate-every", 8]
    run.train(*flags)
    whole, best = log(run), (run.weights / "best.safetensors").read_bytes()
    (run.weights / "best.safetensors").unlink()
    *earlier, last = (run.weights / "metrics.jsonl").read_text().splitlines(keepends=True)
    end = '{"st' if cut == "{" else last.split(cut)[0] + "}\n"
    (run.weights / "metrics.jsonl").write_text("".join(earlier) + end)
    assert "Finished step 8" in run.train(*flags)
    assert (run.weights / "best.safetensors").read_bytes() == best
    assert log(run)[:-1] == whole[:-1] and log(run)[-1].items() <= whole[-1].items()
    assert cut == "{" or log(run) == whole
    assert "nothing to do" in run.train(*flags)


def test_last_line_without_its_newline_is_kept(run: Run) -> None:
    run.train()
    path = run.weights / "metrics.jsonl"
    whole = path.read_text()
    path.write_text(whole.rstrip())
    run.train()
    assert path.read_text() == whole


COLLAPSING = """
solver collapsing {
  input tokens: token[81]
  target labels: token[81]
  param level = 0
  iterate at most 1 {}
  # The blank cell holds a 1, and the level rises by 1 a step.
  let guess = where(level > 1.5 and level < 3.5, 2, 3)
  readout logits = one_hot(where(float(tokens) == 1, guess, float(tokens)), 11)
  train { steps 6  loss -level  adamw(lr = 1) }
}
"""


def test_divergence_keeps_the_last_good_checkpoint(run: Run, library: Compile) -> None:
    source = COLLAPSING.replace("loss -level", "loss -level + 0 * log(2.5 - level)")
    output = run._replace(library=library(source)).train("--save-every", 0, status=1)
    assert "not finite at step 4" in output and "keeps the checkpoint of step 3" in output
    assert checkpoint(run)["weights/level"].item() == pytest.approx(3)


def test_best_weights_outlast_a_collapse(run: Run, library: Compile) -> None:
    solution = run.rows()[0][1]
    run.data.write_text(f"puzzle,solution\n{solution.replace('1', '.', 1)},{solution}\n")
    run = run._replace(library=library(COLLAPSING))
    run.train("--validate", run.data)
    assert [line["validation_accuracy"] for line in log(run)] == [0, 1, 1, 0, 0, 0]
    assert safe_open(run.weights / "best.safetensors", "pt").metadata()["recipe/best step"] == "3"
    other = run._replace(data=run.data.with_name("other.csv"))
    blanked = solution[::-1].replace("1", ".", 1)[::-1]
    other.data.write_text(f"puzzle,solution\n{blanked},{solution}\n")
    assert other.evaluate()["exact_accuracy"] == 1
    latest = other._replace(weights=run.weights / "checkpoint.safetensors")
    assert latest.evaluate()["exact_accuracy"] == 0

    # The data that chose the best weights does not score them unasked.
    output = run.command("eval", "--data", run.data, "--json")
    assert "using the latest weights" in output and json_lines(output)[0]["exact_accuracy"] == 0
    mixed = run._replace(data=run.data.with_name("mixed.csv"))
    mixed.data.write_text(other.data.read_text() + ",".join(run.rows()[0]) + "\n")
    assert mixed.evaluate()["exact_accuracy"] == 0
    assert mixed.evaluate("--limit", 1)["exact_accuracy"] == 1
    best = run._replace(weights=run.weights / "best.safetensors")
    assert "too high to report" in best.command("eval", "--data", run.data)
    assert "validation was" in run.train(status=1)


@pytest.mark.parametrize("length", [["--steps", 1], ["--steps", 3, "--set", "schedule=0"]])
def test_micro_batches_match_one_batch(run: Run, length: list[object], tmp_path: Path) -> None:
    """They are the GPU path's, so this is under the simulator. The last of the four is short.
    Over several steps the weights are held still: on so small a model, one update magnifies
    rounding a hundredfold, between two thread counts on a CPU too."""
    sizes = ["-D", "d=4", "-D", "heads=1", "-D", "hidden=4"]
    source = run.library.with_suffix(".loop")
    run = run._replace(library=tmp_path / "tiny.so")
    subprocess.run(["loopc", source, *sizes, "-o", run.library], check=True)
    device = simulator.build(source, sizes, "f32", tmp_path)
    flags = [*length, "--batch", 7, "--precision", "f32", "--simulator", device]
    assert "micro-batches" not in run.train(*flags)
    assert "4 micro-batches" in run.into("parts").train(*flags, "--micro-batch", 2)
    require(compare(checkpoint(run.into("parts")), checkpoint(run), TO_ROUNDING))


TORCHRUN = ["torchrun", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", "2"]


def test_two_processes_match_one(run: Run) -> None:
    """The shared run also resumes from a checkpoint of one process."""
    flags = ["--validate", run.data, "--validate-sample", 5, "--validate-every", 4]
    run.train(*flags)
    shared = run.into("shared")
    shared.train(*flags, "--minutes", 0)
    output = finish(shared.start(*flags, launcher=[*TORCHRUN, "--no-python"]))
    assert output.count("Finished step 8") == 1
    require(compare(checkpoint(shared), checkpoint(run), TO_ROUNDING))
    for ours, theirs in zip(log(shared), log(run), strict=True):
        assert ours == pytest.approx(theirs, rel=1e-4, abs=1e-6)


def test_two_processes_evaluate_as_one(run: Run) -> None:
    run.train()
    words = ["eval", run.library, "--weights", run.weights, "--data", run.data, "--json"]
    command = [*TORCHRUN, "-m", "looplang", *map(str, words)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (line,) = [line for line in output.splitlines() if line.startswith("{")]
    assert json.loads(line) | {"seconds": 0} == run.evaluate()


SKEWED = """
solver skewed {
  input tokens: token[81]
  iterate at most 1000000000 { halt converged if float(tokens)[0] == 1 }
  readout logits = one_hot(tokens, 11)
}
"""
# The leader's one example halts at once. The other's goes on until they have met three times.
DYING = """
import os, sys, torch.distributed as dist
from looplang import distributed
gather, meetings = distributed.all_gather, []
def meet(own):
    meetings.append(None)
    if len(meetings) == 3 and dist.get_rank() == 1:
        os._exit(3)
    return gather(own)
distributed.all_gather = meet
sys.exit(distributed.run(sys.argv[2:]))
"""


def test_finished_rank_keeps_meeting_a_slow_one(run: Run, library: Compile) -> None:
    """So it never waits for long, and notices a death."""
    solution = run.rows()[0][1]
    run.data.write_text(f".{solution[1:]},{solution}\n{solution},{solution}\n")
    words = ["eval", library(SKEWED), "--data", run.data]
    leader, other = (
        start(*words, launcher=[sys.executable, "-c", DYING], env=environment)
        for environment in group_of(2)
    )
    finish(other, status=3)
    assert "error: " in finish(leader, status=1)


def test_cpu_job_leaves_gpus_alone(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert distributed.uses_gpus(["train", "lib.so", "--data", "cpu"])
    assert not distributed.uses_gpus(["train", "lib.so", "--device", "cpu"])
    assert not distributed.uses_gpus(["eval", "--device=cpu", "lib.so"])


def group_of(size: int) -> list[dict[str, str]]:
    """Each rank's environment, with no torchrun to end the others when one fails."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": str(size)}
    return [
        os.environ | group | {"RANK": str(rank), "OMP_NUM_THREADS": "1"} for rank in range(size)
    ]


def start_ranks(run: Run, *flags: list[object]) -> list[subprocess.Popen[str]]:
    return [run.start(*own, env=env) for own, env in zip(flags, group_of(len(flags)), strict=True)]


def test_dead_rank_is_an_error(run: Run) -> None:
    leader, other = start_ranks(run, *[["--steps", 1000000]] * 2)
    wait_for_step(run, 2, leader)
    other.kill()
    other.communicate()
    assert "error: " in finish(leader, status=1)


def test_signal_to_one_rank_stops_all_with_a_checkpoint(run: Run) -> None:
    leader, other = start_ranks(run, *[["--steps", 1000000]] * 2)
    wait_for_step(run, 2, leader)
    other.terminate()
    finish(other, status=128 + signal.SIGTERM)
    assert "The same command resumes" in finish(leader)
    assert checkpoint(run)["step"] == logged_steps(run)
    assert len(checkpoint(run)["slots/halted"]) == 6


def test_ranks_that_disagree_are_refused(run: Run) -> None:
    for process in start_ranks(run, ["--seed", 1], ["--seed", 2]):
        assert "the processes disagree" in finish(process, status=1)
