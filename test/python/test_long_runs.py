"""Training that is killed, runs out of disk, is validated, or is shared among processes."""

import json
import os
import random
import resource
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
import simulator
from parity.comparison import Tensors, Tolerance, compare
from safetensors import safe_open
from safetensors.torch import load_file
from support.commands import Run, finish, small_run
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


def test_best_weights_outlast_a_collapse(run: Run, library: Compile) -> None:
    solution = run.rows()[0][1]
    run.data.write_text(f"puzzle,solution\n{solution.replace('1', '.', 1)},{solution}\n")
    run = run._replace(library=library(COLLAPSING))
    run.train("--validate", run.data)
    assert [line["validation_accuracy"] for line in log(run)] == [0, 1, 1, 0, 0, 0]
    assert safe_open(run.weights / "best.safetensors", "pt").metadata()["recipe/best step"] == "3"
    assert run.evaluate()["exact_accuracy"] == 1
    assert (
        run._replace(weights=run.weights / "checkpoint.safetensors").evaluate()["exact_accuracy"]
        == 0
    )
    assert "validation was" in run.train(status=1)


def test_micro_batches_match_one_batch(run: Run, tmp_path: Path) -> None:
    """They are the GPU path's, so this is under the simulator. The last of the four is short."""
    sizes = ["-D", "d=4", "-D", "heads=1", "-D", "hidden=4"]
    source = run.library.with_suffix(".loop")
    run = run._replace(library=tmp_path / "tiny.so")
    subprocess.run(["loopc", source, *sizes, "-o", run.library], check=True)
    device = simulator.build(source, sizes, "f32", tmp_path)
    flags = ["--steps", 3, "--batch", 7, "--precision", "f32", "--simulator", device]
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


def start_ranks(run: Run, *flags: list[object]) -> list[subprocess.Popen[str]]:
    """With no torchrun to end the others when one fails."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": str(len(flags))}
    return [
        run.start(*own, env=os.environ | group | {"RANK": str(rank), "OMP_NUM_THREADS": "1"})
        for rank, own in enumerate(flags)
    ]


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
