"""EqR against its paper's formulas, and the parts of TRM that no reference case covers."""

import math
from collections.abc import Callable, Iterator
from itertools import islice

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
    rms,
    supply,
    swiglu,
    with_gradients,
)
from support.programs import Compile
from torch import Tensor
from torch.special import ndtr, ndtri

from bench.libraries import size_flags
from bench.losses import q_loss, stablemax_loss

VOCAB, CELLS, PREFIX, PUZZLES, D, HEADS, LAYERS, HIGH, LOW = 5, 7, 2, 3, 18, 3, 2, 2, 3
SIZES = {
    "vocab": VOCAB, "cells": CELLS, "d": D, "heads": HEADS, "layers": LAYERS, "hidden": 11,
    "mixer_hidden": 9, "high_cycles": HIGH, "low_cycles": LOW,
}  # fmt: skip
BATCH = 3

EQR = "import std.eqr solver case extends eqr { metric score = if training then 0 else moved }"
TRM = f"import std.trm solver case extends trm(prefix = {PREFIX}, puzzles = {PUZZLES}) {{}}"

type Make = Callable[..., tuple[runtime.Model, Tensors]]
type Update = Callable[[Tensor, Tensor, str, int], Tensor]

each_form = pytest.mark.parametrize("mixer", [True, False], ids=["mixer", "attention"])


@pytest.fixture
def make(library: Compile) -> Make:
    def build(source: str, **sizes: object) -> tuple[runtime.Model, Tensors]:
        model = runtime.Model(library(source, *size_flags(SIZES | sizes)))
        model.set_parameter("q_head.bias", torch.zeros(2))
        # At full size, EqR's tiny layers are chaotic, and magnify f32's rounding.
        for name, parameter in model.parameters().items():
            if source == EQR and name.startswith("f."):
                model.set_parameter(name, 0.5 * parameter.detach())
        return model, perturb(model, 0.05)

    return build


def examples(count: int = BATCH) -> Tensors:
    tokens, labels = (torch.randint(VOCAB, (count, CELLS)) for _ in range(2))
    labels[0, 1] = -100
    return {"tokens": tokens, "labels": labels, "puzzle": torch.randint(PUZZLES, (count,))}


def module(weights: Tensors, h: Tensor) -> Tensor:
    for layer in (f"f.{i}" for i in range(LAYERS)):
        if f"{layer}.mix.down.weight" in weights:
            h = rms(h.mT + swiglu(h.mT, weights, f"{layer}.mix")).mT
        else:
            h = rms(h + attention(h, weights, f"{layer}.attend", HEADS, "places" not in weights))
        h = rms(h + swiglu(h, weights, f"{layer}.mlp"))
    return h


def segments(
    weights: Tensors, x: Tensor, high: Tensor, low: Tensor, update: Update
) -> Iterator[Tensors]:
    """`update` takes a state, its injection, its name and the number of its call in the segment."""
    while True:
        for cycle in range(HIGH):
            if cycle == HIGH - 1:
                high, low = high.detach(), low.detach()
            for inner in range(LOW):
                low = update(low, high + x, "z_L", cycle * LOW + inner)
            high = update(high, low, "z_H", cycle)
        logits, q = dense(high[:, -CELLS:], weights, "head"), dense(high[:, 0], weights, "q_head")
        yield {"z_H": high, "z_L": low, "logits": logits, "q_logit": q[:, 0]}


def cut_normal(uniform: Tensor) -> Tensor:
    tail = ndtr(torch.tensor(-2.0, dtype=torch.float64))
    variance = 1 - 4 * math.exp(-2) / math.sqrt(2 * math.pi) / (1 - 2 * tail)
    return ndtri(tail + uniform * (1 - 2 * tail)) / variance.sqrt()


def eqr_segments(model: runtime.Model, weights: Tensors, tokens: Tensor) -> Iterator[Tensors]:
    """Supplies the model with draws for each row of `tokens`, and follows them."""
    draws = {
        name: (torch.rand if name.endswith("start") else torch.randn)(len(tokens), *shape)
        for name, shape in model.draws("solve").items()
    }
    draws = supply(model, draws)

    def update(z: Tensor, injection: Tensor, name: str, call: int) -> Tensor:
        noise = draws[f"{name}.{call}" if call else name]
        return 0.05 * z + 0.95 * module(weights, z + injection) + 0.01 * noise

    x = math.sqrt(D) * weights["embed.tokens"][tokens]
    high, low = cut_normal(draws["high_start"]), cut_normal(draws["low_start"])
    return segments(weights, x, high, low, update)


def trm_segments(weights: Tensors, inputs: Tensors) -> Iterator[Tensors]:
    own = F.pad(weights["embed.table"][inputs["puzzle"], None], (0, 0, 0, PREFIX - 1))
    x = torch.cat([own, weights["embed.tokens"][inputs["tokens"]]], 1)
    x = math.sqrt(D) * (0.707106781 * (x + weights["places"]) if "places" in weights else x)
    high, low = (weights[name].expand_as(x) for name in ("high_start", "low_start"))
    return segments(weights, x, high, low, lambda z, injection, *_: module(weights, z + injection))


def require_inference(model: runtime.Model, inputs: Tensors, expected: Iterator[Tensors]) -> None:
    slots = runtime.Slots(model, inputs)
    for segment in islice(expected, 4):
        slots.step()
        results = slots.read()
        require_close(results.readouts | results.states, segment)


def require_training(
    model: runtime.Model, weights: Tensors, inputs: Tensors, expected: Tensors
) -> None:
    logits, labels = expected["logits"], inputs["labels"]
    labels[1] = logits[1].argmax(-1)  # So that the Q head has both targets.
    loss = stablemax_loss(logits, labels) + 0.5 * q_loss(expected["q_logit"], logits, labels)
    trained = {name: weight for name, weight in weights.items() if not name.endswith("start")}
    results = runtime.segment(model, inputs)
    actual = results.readouts | results.states | {"loss": results.loss}
    require_close(
        with_gradients(actual, model.parameters()),
        with_gradients(expected | {"loss": loss}, trained),
    )


@each_form
def test_segments(make: Make, mixer: bool) -> None:
    (model, weights), inputs = make(EQR, mixer=mixer), examples()
    require_inference(model, inputs, eqr_segments(model, weights, inputs["tokens"]))


@each_form
def test_training(make: Make, mixer: bool) -> None:
    (model, weights), inputs = make(EQR, mixer=mixer), examples()
    require_training(model, weights, inputs, next(eqr_segments(model, weights, inputs["tokens"])))


def test_noise_is_fresh_for_every_call(make: Make) -> None:
    """With λ = 0 a state is a random walk, whose variance counts its independent steps."""
    model, _ = make(EQR, mixer=True)
    configure(model, noise=1, **{"lambda": 0})
    slots = runtime.Slots(model, examples(100))
    for done in range(3):
        for name, calls in {"z_H": HIGH, "z_L": HIGH * LOW}.items():
            assert slots.state(name).var(0).mean() == pytest.approx(1 + done * calls, rel=0.05)
        slots.step()


@each_form
@pytest.mark.parametrize("depth", [2, 4, 6])
def test_restarts(make: Make, mixer: bool, depth: int) -> None:
    (model, weights), inputs, restarts = make(EQR, mixer=mixer), examples(5), 4
    configure(model, cap=depth, restarts=restarts)
    runs = eqr_segments(model, weights, inputs["tokens"].repeat_interleave(restarts, 0))
    logits = torch.stack([run["logits"] for run in islice(runs, depth)]).unflatten(1, (5, restarts))
    score, best = logits.diff(dim=0)[-3:].norm(dim=-1).mean((0, -1)).min(1)

    solution = runtime.solve(model, inputs, batch=3)
    assert solution.restart == best.tolist() and len(best.unique()) > 1
    assert solution.iterations == 5 * [depth * restarts]
    expected = {"score": score, "logits": logits[-1, range(5), best]}
    require_close(solution.readouts | solution.metrics, expected)


def test_learned_positions(make: Make) -> None:
    (model, weights), inputs = make(TRM, learned_positions=True), examples()
    require_inference(model, inputs, trm_segments(weights, inputs))
    require_training(model, weights, inputs, next(trm_segments(weights, inputs)))


@pytest.mark.parametrize("early_exit", [0, 1])
def test_early_exit(make: Make, early_exit: int) -> None:
    (model, weights), inputs, cap = make(TRM), examples(40), 4
    configure(model, cap=cap, early_exit=early_exit)
    runs = list(islice(trm_segments(weights, inputs), cap))
    q, logits = (torch.stack([run[name] for run in runs]) for name in ("q_logit", "logits"))
    threshold = q[0].quantile(0.7).item()
    model.set_parameter("q_head.bias", weights["q_head.bias"].detach() - threshold)
    sure = (q > threshold) & bool(early_exit)
    last = sure.int().argmax(0).where(sure.any(0), cap - 1)
    assert len(last.unique()) > 2 or not early_exit

    solution = runtime.solve(model, inputs, batch=7)
    assert solution.iterations == (last + 1).tolist()
    assert solution.status == ["converged" if one else "finished" for one in sure.any(0)]
    require_close(solution.readouts, {"logits": logits[last, range(40)]})


@pytest.mark.parametrize(("q", "rate"), [(5, None), (5, 0), (5, 0.6), (5, 1), (-5, 1)])
def test_exploration(make: Make, q: float, rate: float | None) -> None:
    """How often a slot halts at each age, when its Q head always or never wishes to."""
    model, batch, cap = make(TRM)[0], 300, 5
    configure(model, batch=batch, cap=cap, lr=0, puzzle_lr=0)
    if rate is not None:
        model.set("exploration", rate)
    model.set_parameter("q_head.weight", torch.zeros(2, D))
    model.set_parameter("q_head.bias", torch.tensor([q, 0]))

    trainer, inputs, age = runtime.Trainer(model), examples(batch), torch.ones(batch).long()
    seen, halts = torch.zeros(2, cap + 1).double()
    for step in range(2 * cap):
        trainer.step(inputs, examples=list(range(step * batch, (step + 1) * batch)))
        halted = torch.tensor(trainer.halted())
        seen += age.bincount(minlength=cap + 1)
        halts += age[halted].bincount(minlength=cap + 1)
        age = torch.where(halted, 1, age + 1)

    ages = torch.arange(cap + 1)
    held_back = (0.1 if rate is None else rate) * (cap - ages) / (cap - 1)
    chance = torch.where(ages < cap, (q > 0) * (1 - held_back), 1)[1:]
    law = torch.distributions.Binomial(seen[1:], chance.double())
    assert law.log_prob(halts[1:]).exp().min() > 1e-5
