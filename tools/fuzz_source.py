"""Mutates loop programs, and fails if one crashes or hangs the front end or the compiler.

The front end runs under ASan and UBSan. loopc then compiles some of the mutants that it accepts.
"""

import argparse
import random
import re
import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path

from tools import error_index
from tools.error_index import ROOT
from tools.fuzzing import accepted_by, fail

TOKEN = re.compile(r'#.*|"[^"\n]*"|\d+\.?\d*(?:e-?\d+)?|\w+|\.\.\.|\*\*|//|[<>=!]=|->|\n|\S')
EDGES = [
    *["0", "1", "-1", "2", "3", "7", "17", "65", "2147483647", "2147483648", "4294967296"],
    *["9223372036854775807", "(-9223372036854775807 - 1)", "infinity", "-infinity"],
    *["0.5", "-0.0", "1e-45", "1e-320", "1e38", "1e39", "1e308"],
    *["[]", "[[]]", "[1]", "[-1, 0]", '""', "true", "training", "iteration", "step", "exp"],
    *["tensor(1)", "zeros([1])", "zeros([2, 3])", "arange(3)", "uniform([])"],
]


def read_corpus() -> list[str]:
    """The repairs of the error index use every construct in small; the rest are real programs."""
    diffs = error_index.ENTRY.findall(error_index.PAGE.read_text())
    programs = [error_index.side(diff, "+") for diff in diffs if "$" not in diff]
    for pattern in ["test/lang/*.loop", "test/compiler/*/*.loop", "examples/sudoku*.loop"]:
        programs += [path.read_text() for path in sorted(ROOT.glob(pattern))]
    manual = (ROOT / "docs/language.md").read_text()
    return programs + 4 * re.findall(r"(?ms)^```loop\n(.*?)^```", manual)


def tokens_of(text: str) -> list[str]:
    return [token for token in TOKEN.findall(text) if not token.startswith("#")]


class Mutator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.corpus = [tokens_of(text) for text in read_corpus()]
        self.words = sorted({token for tokens in self.corpus for token in tokens})
        calls = (pair for tokens in self.corpus for pair in pairwise(tokens) if pair[1] == "(")
        self.callees = sorted({name for name, _ in calls if name[0].islower()})

    def mutant(self) -> bytes:
        tokens = list(self.random.choice(self.corpus))
        # Most changes keep the syntax, so that they reach the checker.
        changes = [self.edge, self.rename, self.wrap, self.splice_line, self.garble]
        count = self.random.choice([1, 1, 2, 3])
        for change in self.random.choices(changes, weights=[4, 4, 3, 4, 2], k=count):
            change(tokens)
        text = bytearray(" ".join(tokens).encode())
        if self.random.random() < 0.05:
            at = self.random.randrange(len(text))
            text[at : at + self.random.choice([0, 1, len(text)])] = self.random.randbytes(2)
        return bytes(text)

    def place(self, tokens: list[str], pattern: str) -> int:
        """Of a token that matches, or of any if none does."""
        places = [i for i, token in enumerate(tokens) if re.fullmatch(pattern, token)]
        return self.random.choice(places or range(len(tokens)))

    def edge(self, tokens: list[str]) -> None:
        tokens[self.place(tokens, r"\d.*")] = self.random.choice(EDGES)

    def rename(self, tokens: list[str]) -> None:
        short = r"[a-z]|\d.*"
        at = self.place(tokens, self.random.choice([short, "|".join(self.callees)]))
        is_call = tokens[at + 1 : at + 2] == ["("]
        other = tokens[self.place(tokens, short)]
        tokens[at] = self.random.choice(self.callees) if is_call else other

    def wrap(self, tokens: list[str]) -> None:
        at = self.place(tokens, r"[x-z]|\d.*")
        a, b = tokens[at], self.random.choice([tokens[at], *EDGES[:3], self.random.choice(EDGES)])
        callee = self.random.choice(self.callees)
        operator = self.random.choice(["+", "-", "*", "/", "//", "%", "**", "<", "==", "and"])
        tokens[at] = self.random.choice(
            [f"{callee}({a})", f"{callee}({a}, {b})", f"({a} {operator} {b})", f"{a}[{b}]"]
        )

    def splice_line(self, tokens: list[str]) -> None:
        donor = " ".join(self.random.choice([tokens, self.random.choice(self.corpus)]))
        lines = [line for line in donor.split("\n") if line.count("{") == line.count("}")]
        tokens.insert(self.place(tokens, "\n"), "\n" + self.random.choice(lines or [""]))

    def garble(self, tokens: list[str]) -> None:
        at = self.random.randrange(len(tokens))
        copies = self.random.choice([1, 1, 1, 2, 300])
        tokens[at] = copies * f" {self.random.choice(['', *self.words])} "


def compile_one(path: Path) -> None:
    done = subprocess.run(
        ["sh", "-c", f"{error_index.CAPS}; exec loopc {path.name}"],
        cwd=path.parent,
        capture_output=True,
        check=False,
    )
    if done.returncode != 0 and b"no second derivative" not in done.stderr:
        fail(path, f"loopc gave {done.returncode} and {done.stderr[:2000]!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=500, help="mutants to check")
    parser.add_argument("--compile", type=int, default=20, help="accepted ones to compile")
    args = parser.parse_args()

    mutator = Mutator(args.seed)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"mutant{i}.loop" for i in range(args.count)]
        for path in paths:
            path.write_bytes(mutator.mutant())
        for path in accepted_by("check_sanitized", paths)[: args.compile]:
            compile_one(path)


if __name__ == "__main__":
    main()
