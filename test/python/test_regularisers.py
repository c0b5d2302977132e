"""The penalties on a Jacobian, in values and gradients, against PyTorch in float64."""

import math
from collections.abc import Callable
from dataclasses import asdict

import pytest
import torch
import torch.nn.functional as F
from looplang import _runtime as runtime
from parity.comparison import Tensors
from support.oracles import (
    TOLERANCE,
    attention,
    configure,
    dense,
    perturb,
    require_close,
    rms,
    supply,
    swiglu,
    with_gradients,
)
from support.programs import Compile
from torch import Tensor

from bench.config import Options, Sizes
from bench.geometry import dot, retract
from bench.libraries import size_flags
from bench.losses import q_loss, stablemax_loss
from bench.peers.peer import Batch
from bench.peers.sfprm import Sfprm
from bench.training import Segment, random_batch, random_points

SOURCE = """
import std.regularisers, std.rotary
solver case extends {solver}_regularised {{ train {{ {line} }} }}
"""
SIZES = Sizes(
    vocab=5, cells=7, prefix=2, puzzles=3, d=18, heads=3, hidden=11,
    convolution="causal", learn_lambda=True, state_dropout=0.2,
)  # fmt: skip
BATCH, ITERATIONS = 3, 2

# Rounding blurs a difference at the published ε, so the solvers are also tried with a wide one,
# where they need little more than the usual tolerance.
EPSILON, WIDE = 1e-3, 0.1
# The input, the injection, the convolution, two halves of each layer, and the output.
STAGES = 4 + 2 * SIZES.layers

SMALL = """
import std.regularisers
solver small {{
  geometry {geometry}
  input start: point[5, 7]
  param weight = normal([7, 7])
  param gain = normal([7])
  state z: point = start
  iterate at most 1 {{
    block p = retract(gain * tanh(linear(z, weight)) + start)
    z = p
  }}
  readout out = z
  train {{ segments of 1  metric penalty = {penalty}(p of z, z)  loss penalty  adamw(lr = 0) }}
}}
"""

type Map = Callable[[Tensor], Tensor]
type Penalty = tuple[Tensor, float]
"""Each example's value, and the tolerance that f32 needs."""


def central_difference(
    f: Map, ahead: Tensor, behind: Tensor, epsilon: float, stages: int
) -> tuple[Tensor, float]:
    """j, and the tolerance for a penalty on it.

    In f32, a stage of f rounds its value y by about 2^-23 |y|. That is the share 2^-22 |y| / |Δy|
    of the difference Δy between the two runs, and later stages carry both on alike. The larger
    share of the first and last stages stands for each. Squaring j doubles their sum, which comes on
    top of the usual tolerance. The gradients are differences of the same kind.
    """
    ends = (ahead, behind), (f(ahead), f(behind))
    share = max(2**-22 * (a.norm() / (a - b).norm()).item() for a, b in ends)
    return torch.sub(*ends[1]) / (2 * epsilon), TOLERANCE + 2 * stages * share


def tangent_penalty(
    f: Map, z: Tensor, noise: Tensor, epsilon: float, stages: int, gap: float = 0.1
) -> Penalty:
    v = retract(noise - dot(noise, z) * z)
    ahead, behind = retract(z + epsilon * v), retract(z - epsilon * v)
    j, tolerance = central_difference(f, ahead, behind, epsilon, stages)
    j = j - dot(j, z) * z
    return ((dot(v, j) - 1 + gap).relu() ** 2 + 0.05 * dot(j, j)).mean((1, 2)), tolerance


def jacobian_penalty(f: Map, z: Tensor, noise: Tensor, epsilon: float, stages: int) -> Penalty:
    v = noise / math.sqrt(z.shape[-1])
    j, tolerance = central_difference(f, z + epsilon * v, z - epsilon * v, epsilon, stages)
    return j.square().mean((1, 2)), tolerance


def exact_jacobian_penalty(f: Map, z: Tensor, noise: Tensor, *_: float) -> Penalty:
    return torch.func.vjp(f, z)[1](noise)[0].square().mean((1, 2)), TOLERANCE


def observed(model: runtime.Model, results: runtime.Results) -> Tensors:
    return with_gradients(results.metrics | {"loss": results.loss}, model.parameters())


@pytest.mark.parametrize("penalty", [tangent_penalty, jacobian_penalty, exact_jacobian_penalty])
def test_small_map(library: Compile, penalty: Callable[..., Penalty]) -> None:
    spherical = penalty is tangent_penalty
    geometry = "sphere(7)" if spherical else "euclidean"
    model = runtime.Model(library(SMALL.format(geometry=geometry, penalty=penalty.__name__)))
    weights, start = perturb(model), retract(torch.randn(BATCH, 5, 7))
    noise = supply(model, {"penalty": torch.randn(BATCH, 5, 7)})["penalty"]

    def f(z: Tensor) -> Tensor:
        image = weights["gain"] * (z @ weights["weight"].T).tanh() + start
        return retract(image) if spherical else image

    value, tolerance = penalty(f, f(start.double()).detach(), noise, EPSILON, 2)
    actual = observed(model, runtime.segment(model, {"start": start}))
    require_close(actual, with_gradients({"loss": value}, weights), tolerance)


def examples(labelled: bool) -> Batch:
    """Without labels, and so with no other loss, the gradients are the penalty's alone."""
    batch = random_batch(SIZES, BATCH)
    return batch if labelled else batch._replace(labels=torch.full_like(batch.labels, -100))


def segment_mask(results: runtime.Results) -> Tensor:
    """The state-dropout mask that the model drew for itself: undamped steps leave its zeros."""
    kept = results.states["z"].abs() > 1e-6
    assert 0.7 < kept.double().mean() < 0.9
    return kept.double() / (1 - SIZES.state_dropout)


each_epsilon = pytest.mark.parametrize("epsilon", [EPSILON, WIDE])
each_loss = pytest.mark.parametrize("labelled", [False, True], ids=["alone", "with_the_loss"])


@each_epsilon
@each_loss
@pytest.mark.parametrize("gap", [0.1, 0.8])
def test_sfprm(library: Compile, gap: float, labelled: bool, epsilon: float) -> None:
    wide = f"metric penalty = tangent_penalty(p of z, z, penalty_gap, epsilon = {WIDE})"
    source = SOURCE.format(solver="sfprm", line=wide if epsilon == WIDE else "")
    model = runtime.Model(library(source, *size_flags(SIZES)))
    configure(model, segment_length=ITERATIONS, penalty_weight=3)
    if gap != 0.1:  # Wide enough that many rows pay for it.
        model.set("penalty_gap", gap)
    oracle = Sfprm(SIZES, Options(segment_length=ITERATIONS), torch.float64)
    oracle.load_state_dict(perturb(model, 0.05))
    batch, z = examples(labelled), random_points(SIZES, BATCH)
    draws = oracle.draws(BATCH) | {"penalty": torch.randn(z.shape)}
    del draws["p"]
    draws = supply(model, draws)
    results = runtime.segment(model, batch._asdict(), {"z": z})
    mask = segment_mask(results)

    outcome = Segment(oracle)(batch, oracle.start(z.double()), draws | {"p": mask})
    anchor, rate = oracle.anchor(batch.tokens, batch.puzzle), SIZES.weight_dropout
    matrices = [
        matrix * (draws[f"{path}.kept"] >= rate) / (1 - rate)
        for path, matrix in oracle.matrices().items()
    ]

    def f(z: Tensor) -> Tensor:
        return oracle(oracle.start(z), anchor, matrices, mask).z  # A first step is undamped.

    last = outcome.state.z.detach()
    penalty, tolerance = tangent_penalty(f, last, draws["penalty"], epsilon, STAGES, gap)
    expected = {"penalty": penalty, "loss": outcome.loss + 3 * penalty}
    expected = with_gradients(expected, dict(oracle.named_parameters()))
    require_close(observed(model, results), expected, tolerance)


def fprm_map(weights: Tensors, batch: Batch, mask: Tensor) -> Map:
    """With the causal convolution, and no norm on the output."""
    prefix, depth = SIZES.prefix, 2 * SIZES.layers
    own = F.pad(weights["embed.table"][batch.puzzle, None], (0, 0, 0, prefix - 1))
    x = math.sqrt(SIZES.d) * torch.cat([own, weights["embed.tokens"][batch.tokens]], 1)
    alpha1, alpha2 = weights["alpha1_logit"].sigmoid(), weights["alpha2_logit"].sigmoid()
    beta2 = 1 - alpha2 * alpha1**depth
    beta1 = beta2 * (1 - alpha1) / (1 - alpha1**depth + 1e-5)

    def f(z: Tensor) -> Tensor:
        cells = F.pad(z[:, prefix:].mT, (3, 0))
        mixed = F.conv1d(cells, weights["conv.weight"][:, None], groups=SIZES.d).mT
        u = alpha2 * torch.cat([z[:, :prefix], mixed], 1) + beta2 * x
        for layer in (f"f.{i}" for i in range(SIZES.layers)):
            u = alpha1 * u + beta1 * attention(rms(u), weights, f"{layer}.attend", SIZES.heads)
            u = alpha1 * u + beta1 * swiglu(rms(u), weights, f"{layer}.mlp")
        return mask * u

    return f


@each_epsilon
@each_loss
def test_fprm(library: Compile, labelled: bool, epsilon: float) -> None:
    only_sfprm = ("learn_lambda", "read_best", "weight_dropout")
    sizes = {name: size for name, size in asdict(SIZES).items() if name not in only_sfprm}
    wide = f"metric penalty = jacobian_penalty(p of z, z, epsilon = {WIDE})"
    source = SOURCE.format(solver="fprm", line=wide if epsilon == WIDE else "")
    model = runtime.Model(library(source, *size_flags(sizes)))
    configure(model, segment_length=ITERATIONS, penalty_weight=300, q_weight=0.5 * labelled)
    weights, batch = perturb(model, 0.05), examples(labelled)
    z = torch.randn(BATCH, SIZES.tokens, SIZES.d)
    noise = supply(model, {"penalty": torch.randn(z.shape)})["penalty"]
    results = runtime.segment(model, batch._asdict(), {"z": z})

    f, z = fprm_map(weights, batch, segment_mask(results)), z.double()
    for _ in range(ITERATIONS):
        z = f(z)
    logits, q = dense(z[:, SIZES.prefix :], weights, "head"), dense(z[:, 0], weights, "q_head")
    loss = stablemax_loss(logits, batch.labels)
    loss = loss + 0.5 * labelled * q_loss(q[:, 0], logits, batch.labels)
    penalty, tolerance = jacobian_penalty(f, z.detach(), noise, epsilon, STAGES)
    expected = with_gradients({"penalty": penalty, "loss": loss + 300 * penalty}, weights)
    require_close(observed(model, results), expected, tolerance)
