"""Reads from a library's plan how many bytes its geodesic kernels move."""

import ctypes
import json
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bench.config import Options
from bench.target import Target

ELEMENT_BYTES = {"f32": 4, "i32": 4, "bf16": 2}
SHARED_SCOPES = {"parameter", "shared", "shared_scratch", "shared_gradient"}


class Exported(ctypes.Structure):
    """The start of abi/library.h's LoopLibrary."""

    _fields_ = [("format", ctypes.c_int64), ("plan", ctypes.c_char_p)]


class Launch(NamedTuple):
    kernel: str
    backward: bool
    example_bytes: int
    """Leaves out what all examples share, which stays in cache."""


def read_plan(library: Path) -> dict[str, Any]:
    return json.loads(Exported.in_dll(ctypes.CDLL(str(library.resolve())), "loop_library").plan)


def geodesic_launches(
    library: Path, target: Target, training: bool, options: Options
) -> Counter[Launch]:
    """Those in one iteration, or in a training segment."""
    name = target.device + ("_bf16" if target.precision == "bf16" else "")
    code = read_plan(library)["targets"][name]
    routine = code["routines"]["train" if training else "solve"]

    def launches(phase: str) -> Iterator[Launch]:
        for command in routine["phases"][phase]:
            if "kernel" not in command:
                continue
            kernel = code["kernels"][command["kernel"]]
            if kernel["kind"] == "geodesic":
                buffers = [routine["buffers"][index] for index in set(command["buffers"])]
                own = sum(
                    size(buffer) for buffer in buffers if buffer["scope"] not in SHARED_SCOPES
                )
                yield Launch(kernel["name"], phase.endswith("_backward"), min(kernel["bytes"], own))

    repeats = {"step": options.segment_length, "step_backward": options.taped_iterations}
    counts: Counter[Launch] = Counter()
    for phase in routine["phases"] if training else ["step"]:
        for launch in launches(phase):
            counts[launch] += repeats.get(phase, 1) if training else 1
    return counts


def size(buffer: dict[str, Any]) -> int:
    return math.prod(buffer["shape"]) * ELEMENT_BYTES[buffer["type"]]
