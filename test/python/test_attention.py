"""Attention with masks and dropout, on the CPU and under the warp simulator."""

from pathlib import Path

import pytest
import simulator
import torch
from looplang import _runtime as runtime
from parity.comparison import Tensors, Tolerance, compare, in_folder
from support.programs import Compile, as_leaves, declare_input, pull_back, require, training_block

EXAMPLES, RATE = 2, 0.25
TOLERANCES = {"f32": 1e-5, "bf16": 3e-2}

# Queries, keys, heads and width; the mask's shape, if any; and whether there is dropout.
FORMS = {
    "key mask": ((5, 7, 2, 8), [7], False),
    "full mask": ((70, 19, 3, 6), [70, 19], False),
    "dropout": ((21, 21, 2, 16), None, True),
    "both": ((83, 5, 1, 3), [83, 5], True),
    "every key dropped": ((40, 2, 2, 8), None, True),
    "wide head": ((3, 4, 1, 140), None, False),
}


def check(
    form: str, folder: Path, library: Compile, flags: list[str], gpu: str | None = None
) -> None:
    (queries, keys, heads, width), mask_shape, drops = FORMS[form]
    inputs = {"q": torch.randn(EXAMPLES, queries, heads, width)}
    inputs |= {name: torch.randn(EXAMPLES, keys, heads, width) for name in "kv"}
    seen = torch.rand(EXAMPLES, *(mask_shape or [1])) < (0.5 if mask_shape else 1)
    if mask_shape:
        seen[0, 0] = False  # A query with no key, if the mask is full.
    noise = torch.rand(EXAMPLES, heads, keys, queries)

    source = folder / "attend.loop"
    arguments = (", mask = seen" if mask_shape else "") + (f", dropout = {RATE}" if drops else "")
    declared = " ".join(declare_input(n, v) for n, v in (inputs | {"seen": seen.float()}).items())
    source.write_text(
        f"solver attend {{ {declared}  iterate at most 1 {{}} "
        f"readout out = attention(q, k, v{arguments})  {training_block(1)} }}"
    )
    precision = gpu or "f32"
    device = simulator.build(source, [], precision, folder) if gpu else None
    model = runtime.Model(
        library(source.read_text(), *flags), precision=precision, simulator=device
    )
    if drops:
        model.supply_draw("out", noise)

    def oracle(leaves: Tensors, rate: float) -> Tensors:
        q, k, v = (leaves[name].transpose(1, 2) for name in "qkv")
        visible = seen.view(EXAMPLES, 1, -1, seen.shape[-1])
        weights = (q @ k.mT / width**0.5).masked_fill(~visible, -1e30).softmax(-1) * visible
        return {"out": (weights * (noise.mT >= rate) / (1 - rate) @ v).transpose(1, 2)}

    ours, theirs = as_leaves(inputs, torch.float32), as_leaves(inputs, torch.float64)
    trained = runtime.segment(model, ours | {"seen": seen}).readouts
    wanted = oracle(theirs, RATE if drops else 0)
    solved = runtime.solve(model, inputs | {"seen": seen}).readouts
    actual = trained | pull_back(trained, ours) | in_folder("solve", solved)
    expected = wanted | pull_back(wanted, theirs) | in_folder("solve", oracle(theirs, 0))
    require(compare(actual, expected, {"*": Tolerance(of_largest=TOLERANCES[precision])}))


@pytest.mark.parametrize("form", FORMS)
def test_cpu(form: str, build_flags: list[str], library: Compile, tmp_path: Path) -> None:
    check(form, tmp_path, library, build_flags)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("precision", TOLERANCES)
def test_simulated_gpu(form: str, precision: str, library: Compile, tmp_path: Path) -> None:
    check(form, tmp_path, library, [], gpu=precision)
