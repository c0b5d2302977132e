"""Runs one solver on many sets of data, through the `loop` command."""

from pathlib import Path
from typing import Any, NamedTuple

from support.commands import json_lines, loop


class Solver(NamedTuple):
    """A compiled program, and the file or the run that has its weights."""

    library: Path
    weights: Path

    def train(self, data: Path, *flags: object, status: int = 0) -> str:
        files = ["--data", data, "--out", self.weights]
        return loop("train", self.library, *files, *flags, status=status)

    def metrics(self) -> list[dict[str, Any]]:
        return json_lines((self.weights / "metrics.jsonl").read_text())

    def solve(self, data: Path, *flags: object, status: int = 0) -> str:
        return loop("solve", self.library, "--weights", self.weights, data, *flags, status=status)

    def answers(self, data: Path, *flags: object) -> list[str]:
        return [line["answer"] for line in json_lines(self.solve(data, "--json", *flags))]

    def evaluate(self, data: Path, *flags: object, status: int = 0) -> str:
        files = ["--weights", self.weights, "--data", data]
        return loop("eval", self.library, *files, *flags, status=status)

    def scores(self, data: Path, *flags: object) -> dict[str, Any]:
        return json_lines(self.evaluate(data, "--json", *flags))[0]
