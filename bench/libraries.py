"""Compiles .loop programs with the `loopc` on PATH."""

import json
import subprocess
from dataclasses import asdict
from pathlib import Path

from bench.config import Sizes

ROOT = Path(__file__).resolve().parent.parent
STDLIB_SFPRM = ROOT / "stdlib/sfprm.loop"
BUILDS = {"unfused": ["--no-fuse"], "fused": []}


def size_flags(sizes: Sizes) -> list[str]:
    """The `-D` flags that give SFPRM these sizes."""
    values = {name: json.dumps(value) for name, value in asdict(sizes).items()}
    values["positions"] = sizes.positions  # A function, not a string.
    return [word for name, value in values.items() for word in ("-D", f"{name}={value}")]


def compile_library(source: Path, library: Path, *flags: str) -> Path:
    command = ["loopc", str(source), "-o", str(library), *flags]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"{' '.join(command)} exited with {result.returncode}\n{result.stderr}")
    return library
