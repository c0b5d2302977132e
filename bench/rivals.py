"""The same work in PyTorch and in loop. Each rival gives its first outputs, and a call to time."""

from dataclasses import asdict
from typing import NamedTuple

import torch
from looplang import _runtime as runtime
from torch import Tensor

from bench.config import Options, Sizes
from bench.cuda import replayed
from bench.libraries import Libraries
from bench.model import Sfprm, State
from bench.onednn import onednn_matmuls
from bench.rows import Row
from bench.target import Target
from bench.timing import Work
from bench.training import Trainer, dropout_draws, random_batch, random_points

ITERATIONS_PER_CALL = 4
COMPARED_STEPS = 2
"""The second step's loss depends on the first step's gradients and optimisers."""

TOLERANCES = {"f32": 1e-4, "bf16": 5e-2}
"""On the relative difference of two rivals' outputs. Rounding to bf16 moves them by about 2%."""

# Frozen weights let Inductor pack them and generate its own matmuls, where those beat the BLAS.
CPU_INFERENCE_TUNING = {
    "freezing": True,
    "cpp_wrapper": True,
    "max_autotune": True,
    "max_autotune_report_choices_stats": False,
    "autotune_num_choices_displayed": 0,
}

type Outputs = dict[str, Tensor]


class Rival(NamedTuple):
    outputs: Outputs
    """On the CPU."""
    work: Work


def relative_difference(actual: Outputs, expected: Outputs) -> float:
    """The largest over the outputs, by norm. NaN if either has one."""
    differences = [actual[name].dist(tensor) / tensor.norm() for name, tensor in expected.items()]
    return torch.stack(differences).max().item()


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


class Contest:
    """One row's weights and inputs, kept on the CPU, and the rivals that start from them."""

    def __init__(self, row: Row, target: Target, libraries: Libraries) -> None:
        torch.manual_seed(0)
        torch.compiler.reset()
        self.row, self.target, self.libraries = row, target, libraries
        self.sizes = row.subject.sizes
        self.origin = runtime.Model(row.subject.library(libraries, "fused"), device="cpu")
        self.batch = random_batch(self.sizes, row.batch)
        self.z = random_points(self.sizes, row.batch)
        if row.training:
            self.draws = dropout_draws(peer_of(self.origin, self.sizes), row.batch)

    @property
    def units_per_call(self) -> int:
        """How many iterations, or training steps, a rival's work is."""
        return 1 if self.row.training else ITERATIONS_PER_CALL

    @property
    def flops(self) -> float:
        """Of the matmuls and attention in one unit. A backward pass costs two forward passes."""
        passes = 3 * self.origin.settings()["segment_length"] if self.row.training else 1
        return passes * self.row.batch * self.sizes.iteration_flops

    def pytorch(self, compiled: bool) -> Rival:
        outputs, work = self._torch(compiled, flash=True)
        return Rival(outputs, replayed(work) if self.target.is_gpu else work)

    def pytorch_on_onednn(self, compiled: bool) -> Rival:
        """oneDNN is slow on flash attention's small tiles, so attention is two whole matmuls.

        Inductor's pattern matcher would turn them back into flash attention.
        """
        with onednn_matmuls(), torch._inductor.config.patch(pattern_matcher=False):
            outputs, work = self._torch(compiled, flash=False)
        return Rival(outputs, onednn_matmuls()(work))

    def loop(self, build: str) -> Rival:
        model = self.target.load(self.row.subject.library(self.libraries, build))
        return self._loop_training(model) if self.row.training else self._loop_iterations(model)

    def _torch(self, compiled: bool, flash: bool) -> Rival:
        model = peer_of(self.origin, self.sizes).to(self.target.device)
        model.matmul_dtype = self.target.matmul_dtype
        for layer in model.layers:
            layer.attend.flash = flash
        enter = self._torch_training if self.row.training else self._torch_iterations
        return enter(model, compiled)

    def _torch_iterations(self, model: Sfprm, compiled: bool) -> Rival:
        model.eval().requires_grad_(False)
        batch, start = self.batch.to(self.target.device), model.start(self.z.to(self.target.device))
        anchor = model.anchor(batch.tokens, batch.puzzle)
        # Inductor freezes a model's own matrices, and not those that are passed in.
        matrices = None if self.target.precision == "f32" else model.cast(model.matrices().values())
        iterate = model.forward
        if compiled:
            iterate = torch.compile(iterate, fullgraph=True, dynamic=False)

        @torch.no_grad()
        def work() -> State:
            state = start
            for _ in range(ITERATIONS_PER_CALL):
                state = iterate(state, anchor, matrices)
            return state

        with torch._inductor.config.patch({} if self.target.is_gpu else CPU_INFERENCE_TUNING):
            state = work()
        return Rival({"z": state.z.cpu(), "residual": state.residual.cpu()}, work)

    def _loop_iterations(self, model: runtime.Model) -> Rival:
        slots = runtime.Slots(model, self.batch._asdict(), {"z": self.z})
        slots.step(ITERATIONS_PER_CALL)
        outputs = {"z": slots.state("z").clone(), "residual": slots.read().metrics["residual"]}
        return Rival(outputs, lambda: slots.step(ITERATIONS_PER_CALL))

    def _torch_training(self, model: Sfprm, compiled: bool) -> Rival:
        device, count = self.target.device, self.row.batch
        trainer = Trainer(model, self.row.subject.cell_loss, compiled)
        batch, z = self.batch.to(device), self.z.to(device)
        draws = {name: values.to(device) for name, values in self.draws.items()}
        factors = [self.origin.settings(step + 1)["schedule"] for step in range(COMPARED_STEPS)]
        losses = [trainer.step(batch, z, draws, factor).loss.detach().mean() for factor in factors]
        step = trainer.step_in_place if self.target.is_gpu else trainer.step

        def work() -> None:
            points = random_points(model.sizes, count, device)
            step(batch, points, dropout_draws(model, count, device), 1)

        return Rival({"loss": torch.stack(losses).cpu()}, work)

    def _loop_training(self, model: runtime.Model) -> Rival:
        model.set("batch", self.row.batch)
        trainer, inputs = runtime.Trainer(model), self.batch._asdict()
        for name, values in self.draws.items():
            model.supply_draw(name, values)
        losses = [trainer.step(inputs, {"z": self.z}) for _ in range(COMPARED_STEPS)]
        model.clear_draws()
        return Rival({"loss": torch.tensor(losses)}, lambda: trainer.step(inputs))
