"""The trained demo at work: on many puzzles, and as a whole process on one."""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from looplang import _runtime as runtime
from torch import Tensor

from bench.commands import output_of
from bench.libraries import ROOT
from bench.peers.load import peer_of
from bench.peers.peer import Batch
from bench.peers.sfprm import Sfprm
from bench.rivals import CPU_INFERENCE_TUNING
from bench.rows import DEMO, Row
from bench.schedulers import DROPPING_WIDTHS, WAITING_WIDTH, Answers, Schedulers
from bench.table import Table
from bench.timing import clock, median_seconds
from bench.training import random_points

LEAST_SAME_ANSWERS = 0.98
"""Rounding can change the answer to a puzzle on which the iteration wanders."""


def share_alike(boards: Tensor, others: Tensor) -> float:
    return (boards == others).all(-1).float().mean().item()


@dataclass
class DemoTable(Table):
    weights: Path | None = None
    """Without them, the demo is trained."""
    data: Path | None = None
    """Without it, puzzles are generated."""
    scratch: TemporaryDirectory[str] = field(default_factory=TemporaryDirectory)

    @property
    def library(self) -> Path:
        return DEMO.library(self.libraries, "fused")

    @property
    def flags(self) -> list[str]:
        return ["--device=cpu", f"--threads={runtime.threads()}"]

    @cached_property
    def trained(self) -> Path:
        if self.weights:
            return self.weights
        print("Training the demo; --weights would save the wait.", file=sys.stderr)
        run, data = Path(self.scratch.name, "run"), self._generate(1000, givens=30, seed=1)
        output_of("loop", "train", self.library, "--data", data, "--out", run, *self.flags)
        return run

    def open(self, count: int) -> tuple[runtime.Model, Sfprm, Batch]:
        """Both rivals with the trained weights, and the first puzzles."""
        data = self.data or self._generate(count, givens=36, seed=2)
        inference = runtime.Inference(
            *(str(self.library), str(data), str(self.trained)),
            assignments=[], seed=0, threads=runtime.threads(), device="cpu", precision=None,
            simulator=None, limit=count, scored=True,
        )  # fmt: skip
        if len(chosen := inference.choose(count, None)) < count:
            raise RuntimeError(f"{data} has {len(chosen)} puzzles, and {count} are needed")
        inputs = inference.inputs(chosen, with_labels=True)
        peer = peer_of(inference.model, DEMO.sizes)
        assert isinstance(peer, Sfprm)
        return inference.model, peer, Batch(*(inputs[name].long() for name in Batch._fields))

    def _generate(self, count: int, givens: int, seed: int) -> Path:
        file = Path(self.scratch.name, f"{count}-{givens}-{seed}.csv")
        flags = [f"--count={count}", f"--givens={givens}", f"--seed={seed}"]
        output_of("loop", "data", "sudoku", *flags, "--out", file)
        return file


class SolveTable(DemoTable):
    headings = [
        "Rival",
        "Time (s)",
        "Iterations",
        "Each (µs)",
        "loop's speed-up",
        "From scheduling",
        "From kernels",
        "Exactly right",
        "Answers that are loop's",
    ]

    def caption(self) -> str:
        return (
            "From tokens in memory to answers, from the same first states, without compile time. "
            "The peer that waits runs once.\nThe gain from scheduling is the ratio of the "
            "iterations done, and that from kernels the ratio of the time for each."
        )

    def measure(self, row: Row) -> Iterator[list[str]]:
        torch.manual_seed(0)
        model, peer, batch = self.open(row.batch)
        z = random_points(DEMO.sizes, row.batch)

        def solve() -> Answers:
            solution = runtime.solve(model, batch._asdict(), {"z": z})
            return Answers(solution.readouts["logits"].argmax(-1), sum(solution.iterations))

        schedulers = Schedulers(peer, batch, z, compiled=True)
        dropping = {
            f"torch.compile, dropping halted examples from {width}": partial(
                schedulers.dropping, width
            )
            for width in DROPPING_WIDTHS
        }
        rivals: dict[str, Callable[[], Answers]] = {"loop": solve, **dropping}
        waiting = f"torch.compile, waiting for a batch of {WAITING_WIDTH}"
        with torch._inductor.config.patch(CPU_INFERENCE_TUNING):
            answers = {name: work() for name, work in rivals.items()}
            seconds = median_seconds(dict(rivals), self.repeats)
            start = clock()  # Its graphs are among those that dropping has compiled.
            answers[waiting] = schedulers.waiting()
            seconds[waiting] = clock() - start

        ours = answers["loop"]
        for name in ("loop", min(dropping, key=seconds.__getitem__), waiting):
            tokens, iterations = answers[name]
            speed_up, scheduling = seconds[name] / seconds["loop"], iterations / ours.iterations
            same = share_alike(tokens, ours.tokens)
            yield [
                name,
                f"{seconds[name]:.2f}",
                f"{iterations:,}",
                f"{1e6 * seconds[name] / iterations:.1f}",
                *(f"{ratio:.2f}" for ratio in (speed_up, scheduling, speed_up / scheduling)),
                *(f"{share:.2%}" for share in (share_alike(tokens, batch.labels), same)),
            ]
            if same < LEAST_SAME_ANSWERS:
                raise RuntimeError(f"only {same:.1%} of the answers of {name} are loop's")


class ProcessTable(DemoTable):
    headings = ["Eager Python (s)", "loop solve (s)", "Share of Python's time"]

    def caption(self) -> str:
        return "Each time is of a whole process, which loads its weights and prints its answer."

    def measure(self, row: Row) -> Iterator[list[str]]:
        _, peer, batch = self.open(1)
        pickled, puzzle = Path(self.scratch.name, "peer.pt"), Path(self.scratch.name, "puzzle.txt")
        torch.save(peer, pickled)
        puzzle.write_text("".join(str(token - 1) for token in batch.tokens[0].tolist()) + "\n")

        def python() -> str:
            threads = f"OMP_NUM_THREADS={runtime.threads()}"
            words = [sys.executable, "-m", "bench.solve_one", pickled, puzzle]
            return output_of("env", "-C", ROOT, threads, *words).strip()

        def loop() -> str:
            words = [self.library, "--weights", self.trained, puzzle, "--json", *self.flags]
            return json.loads(output_of("loop", "solve", *words))["answer"]

        if (theirs := python()) != (ours := loop()):
            raise RuntimeError(f"loop answers {ours}, and PyTorch {theirs}")
        seconds = median_seconds({"python": python, "loop": loop}, self.repeats)
        yield [
            *(f"{time:.3f}" for time in seconds.values()),
            f"{seconds['loop'] / seconds['python']:.2f}",
        ]
