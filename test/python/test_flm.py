"""FLM and S-FLM against their papers' formulas."""

import math
from collections.abc import Callable

import pytest
import torch
import torch.nn.functional as F
from looplang import _runtime as runtime
from parity.comparison import Tensors
from support.oracles import (
    attention,
    configure,
    dense,
    perturb,
    require_close,
    supply,
    with_gradients,
)
from support.programs import Compile
from torch import Tensor
from torch.special import ndtr

from bench.libraries import size_flags
from bench.losses import softmax_loss

VOCAB, CELLS, D, HEADS, LAYERS, FEATURES = 7, 5, 18, 3, 2, 6
SIZES = {
    "vocab": VOCAB, "cells": CELLS, "d": D, "heads": HEADS, "layers": LAYERS, "hidden": 11,
    "time_features": FEATURES, "time_width": 9, "logit_cap": 0, "drop": 0,
}  # fmt: skip
BATCH, STEPS, OFFSET = 3, 5, 0.55

WARP = """
import std.flm
solver warp(vocab = 2) {
  geometry euclidean
  input level: float[]
  let unwarp = Unwarp(vocab)
  state t = 0
  iterate at most 1 { t = unwarp(level) }
  readout t = t
}
"""

type Make = Callable[..., tuple[runtime.Model, Tensors]]

each_cap = pytest.mark.parametrize("cap", [0, 30])
each_schedule = pytest.mark.parametrize("most", [None, 1], ids=["truncated", "full"])


@pytest.fixture
def make(library: Compile) -> Make:
    def build(solver: str, **sizes: object) -> tuple[runtime.Model, Tensors]:
        source = f"import std.{solver} solver case extends {solver} {{ readout level = level }}"
        model = runtime.Model(library(source, *size_flags(SIZES | sizes)))
        model.set("flow_steps", STEPS)
        if sizes.get("logit_cap"):  # The logits must be large enough to feel it.
            model.set_parameter("head.bias", 15 + torch.randn(VOCAB))
        return model, perturb(model)

    return build


def examples(count: int = BATCH) -> Tensors:
    tokens, labels = torch.randint(VOCAB, (2, count, CELLS))
    return {"tokens": tokens, "labels": labels}


def exact_time(level: Tensor, vocab: int = VOCAB) -> Tensor:
    """Inverts τ(t) by bisection."""
    u = torch.linspace(-10, 10, 1001, dtype=torch.float64)
    low, high = torch.zeros_like(level), torch.ones_like(level)
    for _ in range(45):
        t = (low + high) / 2
        chance = ndtr(u + (t / (1 - t))[:, None]) ** (vocab - 1) @ (-u * u / 2).softmax(0)
        early = (vocab * chance - 1) / (vocab - 1) < level
        low, high = t.where(early, low), high.where(early, t)
    return low.where(level < 1, 1)


def network(weights: Tensors, prompt: Tensor, answer: Tensor, time: Tensor, cap: int = 0) -> Tensor:
    angles = time.reshape(-1, 1, 1) * 10000 ** (-torch.arange(0, FEATURES, 2).double() / FEATURES)
    c = torch.cat([angles.cos(), angles.sin()], -1)
    c = F.silu(dense(F.silu(dense(c, weights, "time.maps.0")), weights, "time.maps.1"))

    def modulated(h: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
        return F.layer_norm(h, [D], eps=1e-6) * (1 + scale) + shift

    h = torch.cat([prompt, answer], 1)
    for block in (f"dit.blocks.{i}" for i in range(LAYERS)):
        b1, s1, g1, b2, s2, g2 = dense(c, weights, f"{block}.modulation").chunk(6, -1)
        u = modulated(h, b1, s1)
        h = h + g1 * attention(u, weights, f"{block}.attend", HEADS, neighbours=True)
        hidden = F.gelu(dense(modulated(h, b2, s2), weights, f"{block}.mlp.up"))
        h = h + g2 * dense(hidden, weights, f"{block}.mlp.down")
    last = modulated(h[:, CELLS:], *dense(c, weights, "dit.modulation").chunk(2, -1))
    logits = dense(last, weights, "head")
    return cap * (logits / cap).tanh() if cap else logits


def training_draws(model: runtime.Model, width: int) -> tuple[Tensor, Tensor]:
    """Each example's noise and its level."""
    draws = supply(model, {"noise": torch.randn(BATCH, CELLS, width), "grid": torch.tensor(OFFSET)})
    return draws["noise"], (torch.arange(BATCH).double() / BATCH + draws["grid"]) % 1


def require_training(
    model: runtime.Model, weights: Tensors, inputs: Tensors, logits: Tensor
) -> None:
    results = runtime.segment(model, inputs)
    require_close(
        with_gradients(results.readouts | {"loss": results.loss}, model.parameters()),
        with_gradients({"logits": logits, "loss": softmax_loss(logits, inputs["labels"])}, weights),
    )


def require_sampling(model: runtime.Model, inputs: Tensors, calls: list[Tensors]) -> None:
    """`calls` holds the state that each call of the network reads, and the logits read out."""
    slots = runtime.Slots(model, inputs)
    for call in calls:
        z = slots.state("z").clone()
        slots.step()
        require_close(slots.read().readouts | {"z": z}, call)
    solution = runtime.solve(model, inputs)
    assert solution.iterations == BATCH * [STEPS]
    require_close(solution.readouts, {"logits": calls[-1]["logits"]})


@pytest.mark.parametrize("vocab", [2, 11, 1000])
def test_time_warp(library: Compile, vocab: int) -> None:
    level = torch.cat([torch.arange(129) / 128, torch.tensor([1e-4, 1e-3, 0.999, 0.9999])])
    model = runtime.Model(library(WARP, "-D", f"vocab={vocab}"))
    actual = runtime.solve(model, {"level": level}).readouts
    require_close(actual, {"t": exact_time(level.double(), vocab)})


@each_cap
def test_flm_training(make: Make, cap: int) -> None:
    (model, weights), inputs = make("flm", logit_cap=cap), examples()
    noise, level = training_draws(model, VOCAB)
    t, table = exact_time(level)[:, None, None], weights["embed.table"]
    z = (1 - t) * noise + t * F.one_hot(inputs["labels"], VOCAB)
    logits = network(weights, table[inputs["tokens"]], z @ table, level, cap)
    require_training(model, weights, inputs, logits)


@each_cap
def test_flm_sampling(make: Make, cap: int) -> None:
    (model, weights), inputs = make("flm", logit_cap=cap), examples()
    z = supply(model, {"noise": torch.randn(BATCH, CELLS, VOCAB)})["noise"]
    levels, table, calls = torch.arange(STEPS + 1).double() / STEPS, weights["embed.table"], []
    t = exact_time(levels)
    for k in range(STEPS):
        logits = network(weights, table[inputs["tokens"]], z @ table, levels[k], cap)
        calls.append({"z": z, "logits": logits})
        z = z + (t[k + 1] - t[k]) * (logits.softmax(-1) - z) / (1 - t[k] + 1e-5)
    require_sampling(model, inputs, calls)


def signal(model: runtime.Model, level: Tensor, most: float | None) -> Tensor:
    """α at a level, under the default schedule or one that is set to end at `most`."""
    if most:
        configure(model, most_signal=most)
    return 0.001 + ((most or 0.093) - 0.001) * level


@each_schedule
def test_sflm_training(make: Make, most: float | None) -> None:
    (model, weights), inputs = make("sflm"), examples()
    noise, level = training_draws(model, D)
    alpha, e = signal(model, level, most)[:, None, None], F.normalize(weights["embed.table"])
    start, end = F.normalize(noise, dim=-1), e[inputs["labels"]]
    angle = (start * end).sum(-1, keepdim=True).acos()
    z = (((1 - alpha) * angle).sin() * start + (alpha * angle).sin() * end) / angle.sin()
    require_training(model, weights, inputs, network(weights, e[inputs["tokens"]], z, -alpha.log()))


@each_schedule
@pytest.mark.parametrize(
    "sizes",
    [{}, {"top": 3}, {"top": 3, "sampled": True}, {"sampled": True, "ancestral": True}],
    ids=lambda sizes: "-".join(sizes) or "plain",
)
def test_sflm_sampling(make: Make, sizes: dict[str, int], most: float | None) -> None:
    (model, weights), inputs = make("sflm", **sizes), examples()
    uniforms = {name: torch.rand(BATCH, CELLS, VOCAB) for name in model.draws("solve")}
    draws = supply(model, uniforms | {"noise": torch.randn(BATCH, CELLS, D)})
    alpha = signal(model, torch.arange(STEPS + 1).double() / STEPS, most)
    z, e, calls = F.normalize(draws["noise"], dim=-1), F.normalize(weights["embed.table"]), []
    for k in range(STEPS):
        logits = network(weights, e[inputs["tokens"]], z, -alpha[k].log())
        gumbel = -(-draws["logits"].log()).log() if "ancestral" in sizes else 0
        calls.append({"z": z, "logits": logits + gumbel})

        p = logits.softmax(-1)
        p = p * (p >= p.topk(sizes.get("top", VOCAB)).values[..., -1:])
        p = p / p.sum(-1, keepdim=True)
        if "sampled" in sizes:  # The first of exponential clocks with the rates p.
            p = F.one_hot((-draws["velocity"].log() / p).argmin(-1), VOCAB)
        cosine = (z @ e.T).clamp(-1 + 1e-6, 1 - 1e-6)[..., None]
        theta = cosine.acos()
        v = (p[..., None] * theta / theta.sin() * (e - z[:, :, None] * cosine)).sum(2)
        s = v * (alpha[k + 1] - alpha[k]) / (1 - alpha[k])
        length = s.norm(dim=-1, keepdim=True)
        z = z * length.cos() + s / length * length.sin()
    require_sampling(model, inputs, calls)


def test_ancestral_answers_follow_the_prediction(make: Make) -> None:
    model, _ = make("sflm", sampled=True, ancestral=True)
    p, count = torch.randn(VOCAB).softmax(0), 2000
    model.set_parameter("head.weight", torch.zeros(VOCAB, D))
    model.set_parameter("head.bias", p.log())
    answers = runtime.solve(model, examples(count)).readouts["logits"].argmax(-1).flatten()
    deviation = (p * (1 - p) / len(answers)).sqrt()
    assert ((answers.bincount(minlength=VOCAB) / len(answers) - p).abs() < 4 * deviation).all()


@pytest.mark.parametrize("solver", ["flm", "sflm"])
@pytest.mark.parametrize("batch", [1, 7])
def test_a_batch_has_stratified_levels(make: Make, solver: str, batch: int) -> None:
    model, _ = make(solver)
    model.set("batch", batch)
    trainer, lowest = runtime.Trainer(model), []
    for _ in range(40):
        assert math.isfinite(trainer.step(examples(batch)))
        levels = trainer.results().readouts["level"].sort().values
        assert (batch * levels).floor().tolist() == list(range(batch))
        lowest.append(batch * levels[0].item())
    assert {int(4 * place) for place in lowest} == {0, 1, 2, 3}, "they move within their strata"
