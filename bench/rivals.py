"""The same work in PyTorch and in loop. Each rival gives its first outputs, and a call to time."""

from dataclasses import asdict
from typing import NamedTuple

import torch
from looplang import _runtime as runtime
from torch import Tensor

from bench.config import Options, Sizes
from bench.model import Sfprm, State
from bench.timing import Work
from bench.training import Batch, Draws, Trainer, dropout_draws, random_points

ITERATIONS_PER_CALL = 4
COMPARED_STEPS = 2
"""The second step's loss depends on the first step's gradients and optimisers."""

# Frozen weights let Inductor pack them and generate its own matmuls, where those beat the BLAS.
INFERENCE_TUNING = {
    "freezing": True,
    "cpp_wrapper": True,
    "max_autotune": True,
    "max_autotune_report_choices_stats": False,
    "autotune_num_choices_displayed": 0,
}


class Rival(NamedTuple):
    outputs: dict[str, Tensor]
    work: Work


def peer_of(model: runtime.Model, sizes: Sizes, dtype: torch.dtype = torch.float32) -> Sfprm:
    """The PyTorch model with a library's parameters and options."""
    values = model.options() | model.settings()
    options = {
        name: type(default)(values.get(name.rstrip("_"), default))
        for name, default in asdict(Options()).items()
    }
    peer = Sfprm(sizes, Options(**options), dtype)
    peer.load_state_dict(model.parameters())
    return peer


def torch_iterations(model: Sfprm, batch: Batch, z: Tensor, compiled: bool) -> Rival:
    model.eval().requires_grad_(False)
    iterate = model.forward
    if compiled:
        iterate = torch.compile(iterate, fullgraph=True, dynamic=False)
    anchor, start = model.anchor(batch.tokens, batch.puzzle), model.start(z)

    @torch.no_grad()
    def work() -> State:
        state = start
        for _ in range(ITERATIONS_PER_CALL):
            state = iterate(state, anchor)
        return state

    with torch._inductor.config.patch(INFERENCE_TUNING):
        state = work()
    return Rival({"z": state.z, "residual": state.residual}, work)


def loop_iterations(model: runtime.Model, batch: Batch, z: Tensor) -> Rival:
    slots = runtime.Slots(model, batch._asdict(), {"z": z})
    slots.step(ITERATIONS_PER_CALL)
    outputs = {"z": slots.state("z").clone(), "residual": slots.read().metrics["residual"]}
    return Rival(outputs, lambda: slots.step(ITERATIONS_PER_CALL))


def torch_training(
    trainer: Trainer, batch: Batch, z: Tensor, draws: Draws, factors: list[float]
) -> Rival:
    model, count = trainer.model, len(z)
    losses = [trainer.step(batch, z, draws, factor).loss.detach().mean() for factor in factors]

    def work() -> None:
        trainer.step(batch, random_points(model.sizes, count), dropout_draws(model, count), 1)

    return Rival({"loss": torch.stack(losses)}, work)


def loop_training(model: runtime.Model, batch: Batch, z: Tensor, draws: Draws) -> Rival:
    model.set("batch", len(z))
    trainer, inputs = runtime.Trainer(model), batch._asdict()
    for name, values in draws.items():
        model.supply_draw(name, values)
    losses = [trainer.step(inputs, {"z": z}) for _ in range(COMPARED_STEPS)]
    model.clear_draws()
    return Rival({"loss": torch.tensor(losses)}, lambda: trainer.step(inputs))
