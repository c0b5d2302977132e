"""The parts of a bundle's run, each as the commands that it runs from the bundle's root."""

import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bench.libraries import ROOT, Libraries
from bench.rows import DEMO, SFPRM, SFPRM_MAZE, Subject
from cluster import layout

type Command = list[str | Path]

SCORED_PUZZLES = 1000
"""The most that are taken from each data file."""


class Skipped(Exception):
    """The host or the bundle lacks what a part needs."""


@dataclass(frozen=True)
class Settings:
    device: str
    precision: str
    jobs: int
    demo_steps: int | None
    scratch: Path

    @property
    def target_flags(self) -> list[str]:
        return ["--device", self.device, "--precision", self.precision]


def environment() -> dict[str, str]:
    """The caller's, with what the bundle carries and builds put first."""
    first = {
        "PATH": [layout.BUILD / "bin"],
        "PYTHONPATH": [Path(), Path("test"), layout.BUILD / "python", layout.PYTHON_PACKAGES],
    }
    variables = dict(os.environ, PYTHONUNBUFFERED="1")
    for name, folders in first.items():
        entries = [*(str(ROOT / folder) for folder in folders), os.environ.get(name)]
        variables[name] = os.pathsep.join(filter(None, entries))
    return variables


def library(subject: Subject) -> Path:
    libraries = Libraries(ROOT / layout.LIBRARIES, compiled_ahead=True)
    return subject.library(libraries, "fused").relative_to(ROOT)


def python_module(name: str, *arguments: str | Path) -> Command:
    return [sys.executable, "-m", name, *arguments, "--libraries", layout.LIBRARIES]


def generate(file: Path, givens: int, seed: int) -> Command:
    flags = ["--count=1000", f"--givens={givens}", f"--seed={seed}"]
    return ["loop", "data", "sudoku", *flags, "--out", file]


def train(settings: Settings, data: Path, run: Path, steps: int | None) -> Command:
    flags = [*settings.target_flags, *([f"--steps={steps}"] if steps else [])]
    return ["loop", "train", library(DEMO), "--data", data, "--out", run, *flags]


def score(settings: Settings, data: Path, run: Path, *flags: str) -> Command:
    flags = ("--json", *settings.target_flags, *flags)
    return ["loop", "eval", library(DEMO), "--weights", run, "--data", data, *flags]


def build(settings: Settings) -> list[Command]:
    definitions = {
        "LOOP_COMPILER": "OFF",
        "LOOP_TESTS": "OFF",
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_FLAGS_RELEASE": "-O2",
        "CMAKE_PREFIX_PATH": ROOT / layout.THIRD_PARTY,
        "CMAKE_INSTALL_RPATH": ROOT / layout.THIRD_PARTY / "lib",
        "Python_EXECUTABLE": sys.executable,
    }
    flags = [f"-D{name}={value}" for name, value in definitions.items()]
    return [
        ["cmake", "-S", ".", "-B", layout.BUILD, "-G", "Ninja", *flags],
        ["ninja", "-C", layout.BUILD, f"-j{settings.jobs}"],
    ]


def parity(settings: Settings) -> list[Command]:
    if not (ROOT / layout.CASES).is_dir():
        raise Skipped("the bundle was packed without --parity")
    return [python_module("parity", layout.CASES, "--device", settings.device)]


def demo(settings: Settings) -> list[Command]:
    training, held_out, run = (settings.scratch / name for name in ["train.csv", "test.csv", "run"])
    carried = sorted(file.relative_to(ROOT) for file in (ROOT / layout.DATA).glob("*"))
    return [
        generate(training, givens=30, seed=1),
        generate(held_out, givens=36, seed=2),
        train(settings, training, run, settings.demo_steps),
        *(score(settings, file, run, f"--limit={SCORED_PUZZLES}") for file in [held_out, *carried]),
    ]


def sanitizer(settings: Settings) -> list[Command]:
    """Every kernel of the published models, then halting, refill and compaction on the demo."""
    if settings.device != "cuda":
        raise Skipped("compute-sanitizer checks a GPU")
    if not shutil.which("compute-sanitizer"):
        raise Skipped("compute-sanitizer is not on PATH")
    data, run = settings.scratch / "sanitized.csv", settings.scratch / "sanitized"
    briefly = ["--batch=2", "--seconds=0.01", *settings.target_flags]
    checked: list[Command] = [
        ["loop", "bench", library(SFPRM), library(SFPRM_MAZE), "--json", *briefly],
        train(settings, data, run, steps=3),
        score(settings, data, run, "--limit=40", "--batch=16", "--set=cap=30"),
    ]
    memcheck = ["compute-sanitizer", "--tool=memcheck", "--error-exitcode=1", "--print-limit=10"]
    return [generate(data, givens=30, seed=1), *([*memcheck, *command] for command in checked)]


def bench(
    gpu_rows: list[str], cpu_rows: list[str], *flags: str
) -> Callable[[Settings], list[Command]]:
    def commands(settings: Settings) -> list[Command]:
        rows = gpu_rows if settings.device == "cuda" else cpu_rows
        return [python_module("bench", *rows, *flags, *settings.target_flags, "--repeats=5")]

    return commands


class Part(NamedTuple):
    commands: Callable[[Settings], list[Command]]
    weight: int
    """Its share of the time. What a part leaves unused goes to those after it."""
    markdown: bool = False
    """Whether it prints Markdown."""
    quiet: bool = False
    """Whether its output is left to the log."""


PARTS = {
    "build": Part(build, 130, quiet=True),
    "parity": Part(parity, 30),
    "demo": Part(demo, 35),
    "sanitizer": Part(sanitizer, 55),
    "geodesic": Part(
        bench(["sfprm-*-768", "maze-train"], ["sfprm-small-train"], "--geodesic"), 40, markdown=True
    ),
    "iterate": Part(
        bench(["sfprm-*-iterate"], ["sfprm-small-iterate-1", "sfprm-small-iterate-64"]),
        75,
        markdown=True,
    ),
    "train": Part(bench(["sfprm-*-train"], ["sfprm-small-train"]), 105, markdown=True),
}
