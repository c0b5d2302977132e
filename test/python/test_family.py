"""Every solver in the stdlib: its published size, and its GPU path under the warp simulator."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import simulator
import torch
from looplang import _runtime as runtime
from parity.comparison import Tensors, Tolerance, compare
from support.oracles import TOLERANCE, configure, perturb, with_gradients
from support.programs import Compile, require

from bench.libraries import ROOT

MAZE, MINI_ARC = "vocab=6 cells=900", "vocab=12 cells=25"
LEARNED, NORMED = "convolution=causal learn_lambda=true", "convolution=causal output_norm=true"

# Without the puzzle table.
PUBLISHED = {
    "sfprm": 6_830_211,
    f"sfprm {MAZE} {LEARNED}": 6_827_140,
    f"sfprm {MINI_ARC} prefix=1 {LEARNED}": 6_833_284,
    "fprm": 6_833_666,
    f"fprm {MAZE} {NORMED}": 6_825_986,
    f"fprm {MINI_ARC} {NORMED}": 6_832_130,
    "ufm": 8_396_416,
    f"ufm {MAZE}": 8_391_936,
    "ufm_prosqa": 15_717_544,
    "trm": 6_828_034,
    "trm mixer=true": 5_028_866,
    "hrm": 27_275_266,
    "flm": pytest.approx(28.6e6, abs=0.05e6),
    "sflm": pytest.approx(28.6e6, abs=0.05e6),
}

TOLERANCES = {
    "f32": {"*": Tolerance(of_largest=TOLERANCE)},
    "bf16": {"*": Tolerance(absolute=1e-3, of_largest=0.1)},
}
VOCAB, CELLS, BATCH = 5, 9, 5


def puzzles() -> Tensors:
    tokens, labels = torch.randint(VOCAB, (2, BATCH, CELLS))
    labels[0, 1] = -100
    return {"tokens": tokens, "labels": labels, "puzzle": torch.arange(BATCH) % 2}


def boards() -> Tensors:
    return {name: value for name, value in puzzles().items() if name != "puzzle"}


def questions() -> Tensors:
    slot = torch.tensor([8, 3, 5, 0, 7])
    return {
        "tokens": torch.randint(VOCAB, (BATCH, CELLS)),
        "valid": (torch.arange(CELLS) <= slot[:, None]).long(),
        "slot": slot,
        "label": torch.randint(VOCAB, (BATCH,)),
    }


def graphs() -> Tensors:
    """A path, a cycle, and one edge with padding, on five vertices."""
    rows = [
        [5, 0, 1, 6, 1, 2, 6, 2, 3, 6, 7, 3, 4, 8, 0, 9],
        [5, 4, 2, 6, 2, 1, 6, 1, 4, 6, 7, 0, 1, 8, 4, 9],
        [5, 3, 0, 6, 7, 2, 0, 8, 3, 9, *6 * [10]],
    ]
    return {"tokens": torch.tensor(rows)}


def vectors() -> Tensors:
    return {"x": torch.randn(BATCH, 7), "y": torch.randn(BATCH, 7)}


@dataclass(frozen=True)
class Tiny:
    program: str
    """A solver's name and its sizes."""
    inputs: Callable[[], Tensors]
    options: dict[str, float] = field(default_factory=dict)
    trains: bool = True


# Heads of width 8 take the fused attention kernels, and those of width 6 do not.
WIDE = f"vocab={VOCAB} d=16 heads=2 layers=1 hidden=24"
ODD = f"vocab={VOCAB} d=18 heads=3 layers=1 hidden=11"
PUZZLE, TIME = f"cells={CELLS} prefix=2 puzzles=2", "time_features=6 time_width=5"
CYCLES = "high_cycles=2 low_cycles=2 mixer_hidden=7"
FIXED, FLOW = {"cap": 5, "segment_length": 2}, {"flow_steps": 5}

TINY = {
    "sfprm": Tiny(f"sfprm {WIDE} {PUZZLE} {LEARNED}", puzzles, FIXED | {"q_weight": 0.5}),
    "fprm": Tiny(f"fprm {ODD} {PUZZLE} state_dropout=0.1", puzzles, FIXED),
    "ufm": Tiny(
        f"ufm {WIDE} cells={CELLS} prefix=3 time_features=6 timed=true train_steps=4",
        boards,
        FLOW | {"restarts": 3, "gradient_steps": 2},
    ),
    "ufm_prosqa": Tiny(f"ufm_prosqa {WIDE} length={CELLS} {TIME} train_steps=3", questions, FLOW),
    "flm": Tiny(f"flm {WIDE} cells={CELLS} {TIME} logit_cap=30", boards, FLOW),
    "sflm": Tiny(
        f"sflm {ODD} cells={CELLS} {TIME} top=3 sampled=true ancestral=true",
        boards,
        FLOW | {"most_signal": 1},
    ),
    "reachability": Tiny("reachability vertices=5 edges=3", graphs, FLOW, trains=False),
    "trm": Tiny(f"trm {WIDE} {PUZZLE} {CYCLES}", puzzles, {"cap": 2}),
    "trm_mixer": Tiny(f"trm {ODD} {PUZZLE} {CYCLES} mixer=true", puzzles, {"cap": 2}),
    "hrm": Tiny(f"hrm {ODD} {PUZZLE} high_layers=1", puzzles, {"cap": 2}),
    "eqr": Tiny(f"eqr {ODD} cells={CELLS} {CYCLES}", puzzles, {"cap": 3, "restarts": 3}),
    "deq_phantom": Tiny("deq d=7", vectors, {"cap": 9, "tolerance": 0.01}),
    "deq_implicit": Tiny("deq d=7 differentiate=implicit", vectors, {"cap": 9, "tolerance": 0.01}),
}
# A tiny TRM is no test of bf16: on the CPU too, rounding its weights can move a logit by a fifth.
RUNS = [(name, "f32") for name in TINY] + [(name, "bf16") for name in ("ufm", "flm")]


def source_and_flags(program: str) -> tuple[Path, list[str]]:
    solver, *sizes = program.split()
    return ROOT / f"stdlib/{solver}.loop", [word for size in sizes for word in ("-D", size)]


@pytest.mark.parametrize("program", PUBLISHED)
def test_published_parameter_count(library: Compile, program: str) -> None:
    source, flags = source_and_flags(program)
    info = json.loads(subprocess.check_output(["loop", "info", library(source, *flags), "--json"]))
    assert info["parameter_count"] == PUBLISHED[program]


@pytest.mark.parametrize(("name", "precision"), RUNS)
def test_gpu_path(library: Compile, tmp_path: Path, name: str, precision: str) -> None:
    tiny = TINY[name]
    (source, flags), inputs = source_and_flags(tiny.program), tiny.inputs()
    path, device = library(source, *flags), simulator.build(source, flags, precision, tmp_path)
    cpu = runtime.Model(path, seed=7)
    gpu = runtime.Model(path, seed=7, precision=precision, simulator=device)
    if tiny.trains:
        for parameter, value in perturb(cpu, 0.1).items():
            gpu.set_parameter(parameter, value.detach())
    for model in (cpu, gpu):
        configure(model, **tiny.options)

    expected, actual = (runtime.solve(model, inputs, batch=2) for model in (cpu, gpu))
    assert "non-finite" not in expected.status
    assert any(expected.restart) == ("restarts" in tiny.options)
    for outcome in ("iterations", "status", "restart"):
        assert getattr(actual, outcome) == getattr(expected, outcome)
    solved = (solution.readouts | solution.metrics for solution in (actual, expected))
    require(compare(*solved, TOLERANCES[precision]))

    def differentiate(model: runtime.Model) -> Tensors:
        results = runtime.segment(model, inputs, step=2)
        return with_gradients(results.readouts | {"loss": results.loss}, model.parameters())

    if tiny.trains:
        require(compare(differentiate(gpu), differentiate(cpu), TOLERANCES[precision]))
