"""Muon on matrices on both sides of the size at which the CPU changes its matmul library."""

import torch
from looplang import _runtime as runtime
from support.programs import Compile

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


def test_first_step(library: Compile) -> None:
    model = runtime.Model(library(SOURCE))
    gradients = {name: torch.randn(shape) for name, shape in SHAPES.items()}
    runtime.Trainer(model).step({f"for_{name}": value[None] for name, value in gradients.items()})
    for name, (rows, columns) in SHAPES.items():
        expected = -RATE * max(1, rows / columns) ** 0.5 * orthogonalized(gradients[name])
        actual = model.parameters()[name].detach().double()
        torch.testing.assert_close(actual, expected, rtol=0, atol=1e-6)
