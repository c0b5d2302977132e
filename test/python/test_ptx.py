"""What can be read off the CUDA kernels of every stdlib model, at its published sizes."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from simulator import TARGETS

from bench.libraries import ROOT

MODELS = [
    *sorted((ROOT / "examples/published").glob("*.loop")),
    *(
        ROOT / name
        for name in ["examples/sfprm.loop", "stdlib/deq.loop", "stdlib/reachability.loop"]
    ),
]
STRICT = ["--warn-on-spills", "--warn-on-local-memory-usage", "--warning-as-error"]

pytestmark = [
    pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem),
    pytest.mark.parametrize("target", TARGETS.values()),
]


def emit(model: Path, target: str, stage: str) -> str:
    command = ["loopc", model, f"--emit={stage}", f"--target={target}"]
    return subprocess.check_output(command, text=True)


def test_assembles_with_no_spill(model: Path, target: str, tmp_path: Path) -> None:
    ptx = tmp_path / "kernels.ptx"
    ptx.write_text(emit(model, target, "ptx"))
    for gpu in ("sm_80", "sm_90"):
        subprocess.run(["ptxas", f"-arch={gpu}", *STRICT, ptx, "-o", tmp_path / gpu], check=True)


def buffers_with_whole_rows(kernel: str) -> set[int]:
    """Those that the kernel takes along the row only, in whole multiples of 16 bytes."""
    types = dict(
        re.findall(r"(%\w+)(?:: | = row\..*)tensor<(\w+)>(?=[,)]|$)", kernel, re.MULTILINE)
    )
    roots: dict[str, str] = {}
    for view, of in re.findall(r"(%\w+) = row\.(?:reshape|transpose|window|widen) (%\w+)", kernel):
        roots[view] = roots.get(of, of)
    crossed = re.findall(r"(%\w+) = row\.transpose %\w+ \[.*, (\d+)\]", kernel)
    arguments = re.findall(r"(%arg\d+):", kernel)
    outputs = re.findall(r"%\w+", re.findall(r"row\.yield (.*) :", kernel)[0])

    def is_whole(value: str, root: str) -> bool:
        *shape, element = types[value].split("x")
        if element == "i32":  # A row takes one token.
            return False
        size = 2 if types[root].endswith("bf16") else 4
        is_across = any(name == value and int(axis) + 1 < len(shape) for name, axis in crossed)
        return bool(shape) and int(shape[-1]) * size % 16 == 0 and not is_across

    return {
        position
        for position, root in enumerate(arguments + outputs)
        if all(is_whole(value, root) for value in types if roots.get(value, value) == root)
    }


def accesses(function: str) -> Iterator[tuple[int, int]]:
    """The buffer and the alignment of each load and store. A buffer is two arguments."""
    bases: dict[str, str] = {}  # Filled as it goes, since regions reuse names.
    for line in function.splitlines():
        if step := re.search(r"(%\w+) = llvm\.getelementptr (%\w+)", line):
            bases[step[1]] = bases.get(step[2], step[2])
        access = re.search(r"llvm\.(?:load|store).* (%\w+) .*alignment = (\d+)", line)
        if access and (base := bases.get(access[1], "")).startswith("%arg"):
            yield int(base.removeprefix("%arg")) // 2, int(access[2])


def test_rows_move_16_bytes_at_a_time(model: Path, target: str) -> None:
    module = emit(model, target, "vector")
    kernels = dict(re.findall(r"row\.kernel @(\w+)(.*?row\.yield[^\n]*)", module, re.DOTALL))
    sizes: dict[int, set[str]] = {}
    for name, function in re.findall(r"llvm\.func @(\w+)(.*?)llvm\.return", module, re.DOTALL):
        whole = buffers_with_whole_rows(kernels[name])
        for buffer, size in accesses(function):
            if buffer in whole:
                sizes.setdefault(size, set()).add(name)
    assert sizes.pop(16)
    assert not sizes
