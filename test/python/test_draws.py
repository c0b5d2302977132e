"""Random draws: their distributions, what they are keyed by, and the initial parameters."""

import math
from collections.abc import Callable

import pytest
import torch
from looplang import _runtime as runtime
from parity.comparison import Tensors
from support.programs import STDLIB_SFPRM, Compile
from torch import Tensor

from bench.config import Sizes
from bench.libraries import size_flags

EXAMPLES = 4
INPUTS = {"x": torch.zeros(EXAMPLES)}
SOURCE = """
import std.random

solver draws {
  geometry sphere(37)
  input x: float[]
  param weight = full([], 1)
  let shared = uniform([1001], per = "step")
  state start: point = random([27, 37])
  state fresh = zeros([1001])
  state twin = zeros([1001])
  state bell = zeros([1001])
  state lasting = zeros([1001])
  state dropped = zeros([1001])
  iterate at most 2 {
    fresh = uniform([1001])
    twin = uniform([1001])
    bell = normal([1001])
    lasting = uniform([1001], per = "visit")
    dropped = dropout(full([1001], 1), 0.25)
  }
  readout first = start
  readout last = fresh + x
  readout other = twin
  readout normals = bell
  readout visit = lasting
  readout common = shared
  readout mask = dropped
  train {
    batch 4
    segments of 2, at most 2
    loss weight
    adamw(lr = 0)
  }
}
"""


@pytest.fixture
def model(library: Compile) -> runtime.Model:
    return runtime.Model(library(SOURCE))


def assert_distributed(sample: Tensor, cdf: Callable[[Tensor], Tensor]) -> None:
    """The Kolmogorov-Smirnov test, at a level of about 1 in 100,000."""
    quantiles = cdf(sample.detach().double().flatten().sort().values)
    gap = (quantiles - torch.linspace(0, 1, len(quantiles))).abs().max()
    assert gap < 2.5 / math.sqrt(len(quantiles))


def assert_independent(*samples: Tensor) -> None:
    correlations = torch.stack([sample.flatten() for sample in samples]).corrcoef().triu(1)
    assert correlations.abs().max() < 4.5 / math.sqrt(samples[0].numel())


def test_distributions(model: runtime.Model) -> None:
    inputs = {"x": torch.zeros(200)}
    draws = runtime.solve(model, inputs).readouts
    assert draws["last"].min() > 0 and draws["last"].max() < 1
    assert_distributed(draws["last"], lambda x: x)
    assert_distributed(draws["normals"], torch.special.ndtr)
    assert 3.7 < draws["normals"].abs().max() < 6
    torch.testing.assert_close(draws["first"].norm(dim=-1), torch.ones(200, 27))
    assert draws["first"].mean((0, 1)).abs().max() < 0.01
    for name in ("last", "normals"):
        assert_independent(*(draws[name][:, lag : 950 + lag] for lag in (0, 1, 2, 8, 16, 32)))

    assert (draws["mask"] == 1).all()
    mask = runtime.segment(model, inputs).readouts["mask"]
    assert mask.unique().tolist() == pytest.approx([0, 4 / 3])
    assert mask.mean().item() == pytest.approx(1, abs=0.006)


def test_keyed_by_seed_site_example_and_iteration(library: Compile, model: runtime.Model) -> None:
    slots = runtime.Slots(model, INPUTS)
    slots.step()
    first = slots.read().readouts
    slots.step()
    second = slots.read().readouts
    reseeded = runtime.solve(runtime.Model(library(SOURCE), seed=1), INPUTS).readouts

    uniforms = [first["last"], second["last"], second["other"], second["visit"], reseeded["last"]]
    assert_independent(*torch.cat(uniforms), second["common"][0], reseeded["common"][0])
    assert torch.equal(first["visit"], second["visit"])
    assert (second["common"] == first["common"][0]).all()


def test_not_keyed_by_slot_or_build(
    library: Compile, model: runtime.Model, build_flags: list[str]
) -> None:
    expected = runtime.solve(model, INPUTS, batch=64).readouts
    actual = runtime.solve(runtime.Model(library(SOURCE, *build_flags)), INPUTS, batch=1).readouts
    torch.testing.assert_close(actual, expected)


def test_lifetimes_in_training(model: runtime.Model) -> None:
    trainer, steps = runtime.Trainer(model), []
    for _ in range(3):
        trainer.step(INPUTS)
        steps.append(trainer.results().readouts)
    # A visit lasts two segments.
    assert torch.equal(steps[0]["visit"], steps[1]["visit"])
    assert_independent(steps[1]["visit"], steps[2]["visit"])
    assert_independent(*(step["last"] for step in steps))
    assert_independent(*(step["common"][0] for step in steps))


def truncated_normal_cdf(deviation: float) -> Callable[[Tensor], Tensor]:
    return lambda x: (
        0.5 + torch.erf(x / (1.13685 * deviation * math.sqrt(2))) / (2 * math.erf(math.sqrt(2)))
    )


def test_initial_parameters(library: Compile) -> None:
    sizes = Sizes(
        vocab=200, cells=4, prefix=1, d=64, heads=2, layers=1, hidden=96,
        convolution="causal", learn_lambda=True,
    )  # fmt: skip
    path = library(STDLIB_SFPRM, *size_flags(sizes))
    parameters: Tensors = runtime.Model(path).parameters()

    constants = {"embed.table": 0, "q_head.weight": 0, "q_head.bias": -5, "head.scale": 16}
    constants |= {"f.0.attend_rate": 0.5, "f.0.mlp_rate": 0.5, "f.0.attend.scale": 1}
    for name, value in constants.items():
        assert (parameters.pop(name) == value).all(), name
    assert parameters.pop("lambda_logit").sigmoid().item() == pytest.approx(0.1)
    assert_distributed(parameters.pop("conv.weight"), lambda x: x + 0.5)

    assert_independent(*(matrix.flatten()[:4096] for matrix in parameters.values()))
    head = parameters.pop("head.weight")
    assert_distributed(head, truncated_normal_cdf(1 / 8))
    assert head.abs().max() <= 2 * 1.13685 / 8
    assert torch.equal(head, runtime.Model(path).parameters()["head.weight"])
    assert_independent(head, runtime.Model(path, seed=1).parameters()["head.weight"])

    assert len(parameters) == 5
    for matrix in parameters.values():
        torch.testing.assert_close(matrix.norm(dim=-1), torch.ones(len(matrix)))
        assert_distributed(matrix, truncated_normal_cdf(matrix.shape[1] ** -0.5))
