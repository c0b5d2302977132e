"""Runs the `loop` command on a small solver."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from support.programs import Compile

PUZZLES = 70
SMALL = """
import std.rotary, std.sfprm

solver small(poisoned = false) extends sfprm(d = 16, heads = 2, layers = 1, hidden = 24, prefix = 1,
                                             positions = grid_angles) {
  option cap = 25
  # When poisoned, a puzzle whose first cell is a 9 has a NaN in its anchor.
  let x = retract(embed(tokens, puzzle) / (if poisoned then float(tokens)[0] != 10 else 1))
  train {
    option warmup = 2
    batch 6
    steps 8
    segments of 3, at most 2
  }
}
"""


def start(*words: object, launcher: Sequence[str] = (), **options: Any) -> subprocess.Popen[str]:
    command = [*launcher, "loop", *map(str, words)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def finish(process: subprocess.Popen[str], status: int = 0) -> str:
    """A hang fails the test, after far longer than any of these commands takes."""
    try:
        output, errors = process.communicate(timeout=600)
    finally:
        process.kill()
    assert process.returncode == status, errors
    return output + errors


def loop(*words: object, status: int = 0) -> str:
    return finish(start(*words), status)


def json_lines(output: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


class Run(NamedTuple):
    library: Path
    weights: Path | None
    data: Path

    def into(self, name: str) -> "Run":
        return self._replace(weights=self.weights.with_name(name))

    def start(self, *flags: object, **options: Any) -> subprocess.Popen[str]:
        return start(
            "train", self.library, "--data", self.data, "--out", self.weights, *flags, **options
        )

    def train(self, *flags: object, status: int = 0) -> str:
        return finish(self.start(*flags), status)

    def command(self, name: str, *flags: object, status: int = 0) -> str:
        weights = ["--weights", self.weights] if self.weights else []
        return loop(name, self.library, *weights, *flags, status=status)

    def solve(self, *flags: object) -> list[dict[str, Any]]:
        return json_lines(self.command("solve", self.data, "--json", *flags))

    def evaluate(self, *flags: object) -> dict[str, Any]:
        """Without its time."""
        (report,) = json_lines(self.command("eval", "--data", self.data, "--json", *flags))
        return report | {"seconds": 0}

    def rows(self) -> list[list[str]]:
        return [line.split(",") for line in self.data.read_text().splitlines()[1:]]


def small_run(library: Compile, folder: Path) -> Run:
    """Not yet trained."""
    run = Run(library(SMALL), folder / "run", folder / "puzzles.csv")
    loop("data", "sudoku", "--count", PUZZLES, "--givens", 40, "--seed", 1, "--out", run.data)
    return run
