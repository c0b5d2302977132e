"""The GPU executor and the generated CUDA kernels, under the warp simulator, against the CPU."""

import functools
import math
from collections.abc import Callable
from pathlib import Path

import pytest
import simulator
import torch
from looplang import _runtime as runtime
from parity.comparison import Tensors, Tolerance, compare, in_folder
from support.programs import STDLIB_SFPRM, Compile, pull_back, require

from bench.config import Sizes
from bench.libraries import size_flags
from bench.training import random_batch, random_points

# Only the first has the wide accesses and the head width of the fused attention kernels.
ALIGNED = Sizes(
    vocab=8, cells=9, prefix=3, puzzles=4, d=16, heads=2, layers=1, hidden=24,
    positions="grid_angles", convolution="grid", read_best=True,
)  # fmt: skip
ODD = Sizes(
    vocab=5, cells=7, prefix=0, d=10, heads=1, layers=1, hidden=11,
    convolution="causal", learn_lambda=True, state_dropout=0,
)  # fmt: skip
FORMS = {"aligned": ALIGNED, "odd": ODD}

STEPS_PER_REPLAY = 4

# What SFPRM lacks: float inputs, products of two examples' values, and shared keys and values.
CONTRACTIONS = """
solver contractions {
  geometry euclidean
  input a: float[3, 8]
  input b: float[8, 8]
  param mixer = normal([5, 3])
  param memory = normal([4, 1, 8])
  state z = a
  iterate at most 2 {
    let attended = attention(reshape(z, [3, 1, 8]), memory, memory)
    z = 0.25 * matmul(reshape(attended, [3, 8]), b)
  }
  readout out = matmul(mixer, z)
  train { segments of 2  loss 0  adamw(lr = 0) }
}
"""

TOLERANCES = {
    "f32": {"*": Tolerance(absolute=1e-6, of_largest=2e-4)},
    "bf16": {"*": Tolerance(absolute=1e-3, of_largest=0.1)},
}

type Simulate = Callable[[Path, tuple[str, ...], str], Path]
type Pair = tuple[runtime.Model, runtime.Model]
type MakePair = Callable[[Sizes, str], Pair]

each_form = pytest.mark.parametrize("sizes", FORMS.values(), ids=FORMS)
each_precision = pytest.mark.parametrize("precision", TOLERANCES)


@pytest.fixture(scope="module")
def simulate(tmp_path_factory: pytest.TempPathFactory) -> Simulate:
    @functools.cache
    def build_once(source: Path, flags: tuple[str, ...], precision: str) -> Path:
        return simulator.build(source, flags, precision, tmp_path_factory.mktemp("simulator"))

    return build_once


@pytest.fixture
def pair(library: Compile, simulate: Simulate) -> MakePair:
    """One model on the CPU and on the simulator, with no parameter at a value such as 0 or 1."""

    def make(sizes: Sizes, precision: str) -> Pair:
        flags = tuple(size_flags(sizes))
        path, device = library(STDLIB_SFPRM, *flags), simulate(STDLIB_SFPRM, flags, precision)
        cpu = runtime.Model(path, seed=7)
        gpu = runtime.Model(path, seed=7, precision=precision, simulator=device)
        for name, parameter in cpu.parameters().items():
            value = parameter.detach() + 0.05 * torch.randn(parameter.shape)
            cpu.set_parameter(name, value)
            gpu.set_parameter(name, value)
        set_on((cpu, gpu), q_weight=0.5, warmup=1, batch=3, segment_length=2, max_segments=2)
        return cpu, gpu

    return make


def set_on(models: Pair, **values: float) -> None:
    for model in models:
        for name, value in values.items():
            model.set(name, value)


def inputs_of(sizes: Sizes, count: int) -> Tensors:
    return random_batch(sizes, count)._asdict()


def tensors_of(results: runtime.Results) -> Tensors:
    return results.readouts | results.metrics | in_folder("state", results.states)


def require_same[T](
    subjects: tuple[T, T], observe: Callable[[T], Tensors], precision: str = "f32"
) -> None:
    expected, actual = map(observe, subjects)
    require(compare(actual, expected, TOLERANCES[precision]))


@each_form
@each_precision
def test_rollout(pair: MakePair, sizes: Sizes, precision: str) -> None:
    models, inputs, z = pair(sizes, precision), inputs_of(sizes, 3), random_points(sizes, 3)
    set_on(models, tolerance=10, cap=1)  # Slots pay no heed to either.

    def roll_out(model: runtime.Model) -> Tensors:
        slots = runtime.Slots(model, inputs)
        slots.step(3)
        first = in_folder("first", tensors_of(slots.read()))
        slots.set_state("z", z)
        slots.step(2)
        return first | tensors_of(slots.read())

    require_same(models, roll_out, precision)


def test_bf16_rounds_the_block_but_not_the_state(pair: MakePair) -> None:
    inputs, states = inputs_of(ALIGNED, 2), []
    for model in pair(ALIGNED, "bf16"):
        slots = runtime.Slots(model, inputs)
        slots.step()
        states.append(slots.state("z"))
    assert (states[0] - states[1]).abs().max() > 1e-4
    assert (states[1].norm(dim=-1) - 1).abs().max() < 1e-5


@each_form
@pytest.mark.parametrize("batch", [1, 5, 64])
def test_halting_with_refill_and_compaction(pair: MakePair, sizes: Sizes, batch: int) -> None:
    models, inputs = pair(sizes, "f32"), inputs_of(sizes, 13)
    probe = runtime.Slots(models[0], inputs)
    probe.step(7)
    set_on(models, cap=11, tolerance=1.01 * probe.read().metrics["residual"].median().item())
    set_on(models, cap=max(runtime.solve(models[0], inputs).iterations) - 1)
    expected, actual = (runtime.solve(model, inputs, batch=batch) for model in models)
    assert {"converged", "capped"} <= set(expected.status)
    rounds = [math.ceil(count / STEPS_PER_REPLAY) for count in expected.iterations]
    assert rounds.count(max(rounds)) <= len(rounds) // 2, "stragglers should be compacted"
    assert (actual.iterations, actual.status) == (expected.iterations, expected.status)
    require_same((expected, actual), lambda solution: solution.readouts | solution.metrics)


@each_precision
def test_non_finite_example_harms_no_other(pair: MakePair, precision: str) -> None:
    models, inputs, z = pair(ALIGNED, precision), inputs_of(ALIGNED, 5), random_points(ALIGNED, 5)
    set_on(models, cap=5, tolerance=0)
    z[1, 2, 3] = torch.nan
    expected, actual = (runtime.solve(model, inputs, {"z": z}, batch=2) for model in models)
    assert actual.status == expected.status == ["capped", "non-finite", *3 * ["capped"]]
    assert actual.iterations == expected.iterations
    require_same(
        (expected, actual),
        lambda solution: {"logits": solution.readouts["logits"][[0, 2, 3, 4]]},
        precision,
    )


@each_form
@each_precision
def test_segment_gradients(pair: MakePair, sizes: Sizes, precision: str) -> None:
    inputs = inputs_of(sizes, 3)

    def differentiate(model: runtime.Model) -> Tensors:
        results = runtime.segment(model, inputs, step=2)
        outputs = results.readouts | {"loss": results.loss}
        return outputs | pull_back(outputs, model.parameters())

    require_same(pair(sizes, precision), differentiate, precision)


@each_precision
@pytest.mark.parametrize("examples", [1, 3])
def test_other_contractions(
    library: Compile, simulate: Simulate, precision: str, examples: int
) -> None:
    path = library(CONTRACTIONS)
    device = simulate(path.with_suffix(".loop"), (), precision)
    inputs = {"a": torch.randn(examples, 3, 8), "b": torch.randn(examples, 8, 8)}

    def differentiate(model: runtime.Model) -> Tensors:
        leaves = {name: value.clone().requires_grad_() for name, value in inputs.items()}
        readouts = runtime.segment(model, leaves).readouts
        return readouts | pull_back(readouts, leaves | model.parameters())

    models = runtime.Model(path), runtime.Model(path, precision=precision, simulator=device)
    require_same(models, differentiate, precision)


def take_step(trainer: runtime.Trainer, inputs: Tensors, states: Tensors) -> Tensors:
    first = 3 * trainer.steps_done
    loss = trainer.step(inputs, states, [first, first + 1, first + 2])
    slots = {"loss": loss, "halted": trainer.halted(), "examples": trainer.examples()}
    return {name: torch.tensor(value) for name, value in slots.items()} | in_folder(
        "gradient", trainer.gradients()
    )


def trainers_of(models: Pair) -> tuple[runtime.Trainer, runtime.Trainer]:
    return runtime.Trainer(models[0]), runtime.Trainer(models[1])


def require_same_step(
    trainers: tuple[runtime.Trainer, runtime.Trainer], sizes: Sizes, states: Tensors | None = None
) -> None:
    step = functools.partial(take_step, inputs=inputs_of(sizes, 3), states=states or {})
    require_same(trainers, step)


@each_form
def test_training(pair: MakePair, sizes: Sizes) -> None:
    models = pair(sizes, "f32")
    set_on(models, ema=0.5)
    trainers = trainers_of(models)
    for _ in range(4):
        require_same_step(trainers, sizes)
    require_same(trainers, lambda trainer: trainer.ema() | tensors_of(trainer.results()))


@each_form
def test_training_in_bf16(pair: MakePair, sizes: Sizes) -> None:
    """By its losses and the way that the weights go. Over two segments, merely rounding the
    weights of these tiny models moves some gradients by a quarter, on the CPU too."""
    models, inputs = pair(sizes, "bf16"), inputs_of(sizes, 3)

    def weights(model: runtime.Model) -> torch.Tensor:
        values = (one.detach().cpu().flatten() for one in model.parameters().values())
        return torch.cat(list(values))

    trainers = trainers_of(models)
    for trainer in trainers:
        trainer.step(inputs)  # This also takes the unit rows back to the sphere.
    starts = list(map(weights, models))
    expected, actual = ([trainer.step(inputs) for _ in range(3)] for trainer in trainers)
    assert actual == pytest.approx(expected, rel=0.03)
    moves = [weights(model) - start for model, start in zip(models, starts, strict=True)]
    assert torch.cosine_similarity(*moves, dim=0) > 0.9


def test_slots_of_different_ages_train_together(pair: MakePair) -> None:
    models, inputs = pair(ALIGNED, "f32"), inputs_of(ALIGNED, 3)
    residuals = runtime.segment(models[0], inputs).metrics["residual"].sort().values
    set_on(models, tolerance=residuals[:2].mean().item(), max_segments=3)
    trainers = trainers_of(models)
    require_same(trainers, lambda trainer: take_step(trainer, inputs, {}))
    assert sum(trainers[1].halted()) == 1
    require_same_step(trainers, ALIGNED, states={"z": random_points(ALIGNED, 3)})
    require_same_step(trainers, ALIGNED)


def test_the_host_waits_once_a_graph(pair: MakePair) -> None:
    models, inputs = pair(ODD, "f32"), inputs_of(ODD, 3)
    set_on(models, tolerance=0, cap=5 * STEPS_PER_REPLAY)
    # And once more, for the readouts.
    assert simulator.count(lambda: runtime.solve(models[1], inputs)) == (5 + 1, 5)
    trainer = runtime.Trainer(models[1])
    trainer.step(inputs)
    assert simulator.count(lambda: trainer.step(inputs)) == (1, 1)


def test_graphs_follow_changes_to_the_model(pair: MakePair) -> None:
    models = pair(ALIGNED, "f32")
    trainers = trainers_of(models)
    require_same_step(trainers, ALIGNED)

    set_on(models, segment_length=3, **{"lambda": 0.3})
    require_same_step(trainers, ALIGNED)

    for model in models:
        for parameter in model.parameters().values():
            parameter.data = 0.9 * parameter.data
    require_same_step(trainers, ALIGNED)

    for _ in range(2):
        for name, shape in models[0].draws("train").items():
            values = torch.rand([15, *shape] if name == "p" else shape)
            for model in models:
                model.supply_draw(name, values)
        require_same_step(trainers, ALIGNED)


@pytest.mark.parametrize("writer", [0, 1], ids=["to_gpu", "to_cpu"])
def test_checkpoint_crosses_devices(pair: MakePair, writer: int, tmp_path: Path) -> None:
    trainers = trainers_of(pair(ALIGNED, "f32"))
    for _ in range(3):  # The slots are then halfway through a visit.
        take_step(trainers[writer], inputs_of(ALIGNED, 3), {})
    trainers[writer].save(tmp_path / "checkpoint")
    trainers[1 - writer].restore(tmp_path / "checkpoint")
    require_same_step(trainers, ALIGNED)
    require_same(trainers, runtime.Trainer.ema)


def test_refuses_what_a_gpu_cannot_hold(pair: MakePair) -> None:
    _, gpu = pair(ODD, "f32")
    gpu.set("segment_length", 2**30)
    with pytest.raises(RuntimeError, match="out of memory: .* use a smaller batch"):
        runtime.Trainer(gpu)
    gpu.set("batch", 2**16)
    with pytest.raises(RuntimeError, match="a batch of 1 to 65535"):
        runtime.Trainer(gpu, micro_batch=2**16)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_says_what_to_do_without_a_gpu(library: Compile) -> None:
    cause = "driver|no GPU" if torch.backends.cuda.is_built() else "LibTorch without CUDA"
    with pytest.raises(RuntimeError, match=f"({cause}).* use --device cpu"):
        runtime.Model(library(CONTRACTIONS), device="cuda")
