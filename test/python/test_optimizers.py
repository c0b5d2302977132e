"""Muon, Adam-atan2 and clipping, against their formulas."""

import math

import pytest
import torch
from looplang import _runtime as runtime
from support.programs import Compile

# They lie on both sides of the size at which Muon changes its matmul library on a CPU.
SHAPES = {"small": (9, 20), "wide": (100, 130), "tall": (200, 97), "twin": (200, 97)}
RATE = 0.1

# The loss is linear, so each parameter's gradient is its input.
SOURCE = "\n".join(
    [
        "solver linear {",
        *(f"param {name} = zeros({list(shape)})" for name, shape in SHAPES.items()),
        *(f"input for_{name}: float{list(shape)}" for name, shape in SHAPES.items()),
        "state z = 0  iterate at most 1 { z = z + 1 }  readout z = z",
        f"train {{ batch 1  loss {' + '.join(f'sum({name} * for_{name})' for name in SHAPES)}",
        f"muon(lr = {RATE}) }} }}",
    ]
)


def orthogonalized(gradient: torch.Tensor) -> torch.Tensor:
    """Newton-Schulz acts on each singular value by itself."""
    u, s, vt = torch.linalg.svd(gradient.double() / gradient.norm(), full_matrices=False)
    for _ in range(5):
        s = 3.4445 * s - 4.7750 * s**3 + 2.0315 * s**5
    return u * s @ vt


def test_muon(library: Compile) -> None:
    model = runtime.Model(library(SOURCE))
    gradients = {name: torch.randn(shape) for name, shape in SHAPES.items()}
    runtime.Trainer(model).step({f"for_{name}": value[None] for name, value in gradients.items()})
    for name, (rows, columns) in SHAPES.items():
        expected = -RATE * max(1, rows / columns) ** 0.5 * orthogonalized(gradients[name])
        actual = model.parameters()[name].detach().double()
        torch.testing.assert_close(actual, expected, rtol=0, atol=1e-6)


def with_optimizer(line: str) -> str:
    return SOURCE.replace(f"muon(lr = {RATE})", line)


def step(trainer: runtime.Trainer, scale: float = 1) -> dict[str, torch.Tensor]:
    gradients = {name: scale * torch.randn(shape) for name, shape in SHAPES.items()}
    trainer.step({f"for_{name}": value[None] for name, value in gradients.items()})
    return gradients


@pytest.mark.parametrize("form", ["trm", "fprm"])
def test_adam_atan2(form: str, library: Compile) -> None:
    arguments = "debias_step = 1" if form == "trm" else "gain = 4 / pi"
    model = runtime.Model(library(with_optimizer(f"adam_atan2({RATE}, decay = 2, {arguments})")))
    trainer, weight, m, v = runtime.Trainer(model), 0, 0, 0
    for n in (1, 2, 3):
        g = step(trainer)["small"].double()
        m, v = 0.9 * m + 0.1 * g, 0.95 * v + 0.05 * g * g
        root, bias = (v / (1 - 0.95**n)).sqrt(), 1 - 0.9**n
        turn = m.atan2(root) / bias if form == "trm" else 4 / math.pi * (m / bias).atan2(root)
        weight = (1 - 2 * RATE) * weight - RATE * turn
    torch.testing.assert_close(model.parameters()["small"].double(), weight, rtol=0, atol=1e-6)


@pytest.mark.parametrize(("scale", "clips"), [(1, True), (1e-3, False)])
def test_clipping_leaves_out_sign_descent(scale: float, clips: bool, library: Compile) -> None:
    source = with_optimizer("clip 2  sign_descent(lr = 1) for twin  adamw(lr = 1)")
    trainer = runtime.Trainer(runtime.Model(library(source)))
    gradients = step(trainer, scale)
    size = math.hypot(*(value.norm() for name, value in gradients.items() if name != "twin"))
    for name, value in trainer.gradients().items():
        factor = 2 / size if clips and name != "twin" else 1
        torch.testing.assert_close(value, factor * gradients[name])
