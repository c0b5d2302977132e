"""The same work in PyTorch and in loop. Each rival gives its first outputs, and a call to time."""

from typing import Any, NamedTuple

import torch
from looplang import _runtime as runtime

from bench.cuda import replayed
from bench.layers import RotaryAttention
from bench.libraries import Libraries
from bench.onednn import onednn_matmuls
from bench.optimizer import muon_flops
from bench.peers.load import peer_of
from bench.peers.peer import Peer, Tensors, compiler
from bench.rows import Row
from bench.target import Target
from bench.timing import Work
from bench.training import Trainer, random_batch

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


class Rival(NamedTuple):
    outputs: Tensors
    """On the CPU."""
    work: Work


def relative_difference(actual: Tensors, expected: Tensors) -> float:
    """The largest over the expected outputs, by norm. NaN if either has one."""
    differences = [actual[name].dist(tensor) / tensor.norm() for name, tensor in expected.items()]
    return torch.stack(differences).max().item()


def fill_zeros(model: runtime.Model) -> None:
    """A parameter that starts at zero, as a DiT's gates do, would hide the work behind it."""
    for name, parameter in model.parameters().items():
        if not parameter.any():
            model.set_parameter(name, 0.05 * torch.randn(parameter.shape))


class Contest:
    """One row's weights, inputs and draws, kept on the CPU, and the rivals that start from them."""

    def __init__(self, row: Row, target: Target, libraries: Libraries) -> None:
        torch.manual_seed(0)
        self.row, self.target, self.libraries = row, target, libraries
        self.sizes = row.subject.sizes
        self.origin = runtime.Model(row.subject.library(libraries, "fused"), device="cpu")
        fill_zeros(self.origin)
        self.batch = random_batch(self.sizes, row.batch)
        peer = peer_of(self.origin, self.sizes).train(row.training)
        self.options = peer.options
        self.draws = peer.draws(row.batch) | peer.compared_draws()
        self.units_per_call = 1 if row.training else peer.iterations_per_call
        """How many iterations, or training steps, a rival's work is."""
        self.optimizer_flops = muon_flops(peer) if row.training else 0
        self._has_compiled = False

    @property
    def flops(self) -> float:
        """Of the matmuls and attention in one unit, Muon's among them."""
        flops, options = self.sizes.iteration_flops, self.options
        if self.row.training:
            backward = options.taped_iterations * self.sizes.backward_flops
            flops = options.segment_length * flops + backward
        return self.row.batch * flops + self.optimizer_flops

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
        for name, parameter in self.origin.parameters().items():
            model.set_parameter(name, parameter.detach())
        for name, values in self.draws.items():
            model.supply_draw(name, values)
        rival = self._loop_training(model) if self.row.training else self._loop_iterations(model)
        model.clear_draws()
        return rival

    def _torch(self, compiled: bool, flash: bool) -> Rival:
        if compiled and not self._has_compiled:
            torch.compiler.reset()  # Dynamo keeps only a few graphs for each function.
            self._has_compiled = True
        model = peer_of(self.origin, self.sizes).to(self.target.device)
        model.matmul_dtype = self.target.matmul_dtype
        for module in model.modules():
            if isinstance(module, RotaryAttention):
                module.flash = flash
        draws = {name: values.to(self.target.device) for name, values in self.draws.items()}
        enter = self._torch_training if self.row.training else self._torch_iterations
        return enter(model, draws, compiled)

    def _torch_iterations(self, model: Peer, draws: Tensors, compiled: bool) -> Rival:
        model.eval().requires_grad_(False)
        batch = self.batch.to(self.target.device)
        start, constants = model.admit(batch, draws), model.constants(batch, draws)
        iterate = model.iteration(compiler(compiled))

        @torch.no_grad()
        def work() -> Any:
            state = start
            for _ in range(self.units_per_call):
                state = iterate(state, *constants)
            return state

        if compiled and not self.target.is_gpu:
            with torch._inductor.config.patch(CPU_INFERENCE_TUNING):
                work()
        state = work()
        outputs = model.compared(state) | {"logits": model.read(state)[0]}
        return Rival({name: tensor.cpu() for name, tensor in outputs.items()}, work)

    def _loop_iterations(self, model: runtime.Model) -> Rival:
        slots = runtime.Slots(model, self.batch.inputs(self.sizes))
        slots.step(self.units_per_call)
        results = slots.read()
        outputs = results.states | results.metrics | results.readouts
        return Rival(outputs, lambda: slots.step(self.units_per_call))

    def _torch_training(self, model: Peer, draws: Tensors, compiled: bool) -> Rival:
        trainer = Trainer(model, self.row.subject.cell_loss, compiled)
        batch = self.batch.to(self.target.device)
        factors = [self.origin.settings(step + 1)["schedule"] for step in range(COMPARED_STEPS)]
        losses = [trainer.step(batch, draws, factor).loss.detach().mean() for factor in factors]
        step = trainer.step_in_place if self.target.is_gpu else trainer.step

        def work() -> None:
            step(batch, model.draws(self.row.batch, self.target.device), 1)

        if compiled and model.compared_draws():
            work()  # PyTorch's own dropout makes other graphs, which need the same settings.
        return Rival({"loss": torch.stack(losses).cpu()}, work)

    def _loop_training(self, model: runtime.Model) -> Rival:
        model.set("batch", self.row.batch)
        trainer, inputs = runtime.Trainer(model), self.batch.inputs(self.sizes)
        losses = [trainer.step(inputs) for _ in range(COMPARED_STEPS)]
        return Rival({"loss": torch.tensor(losses)}, lambda: trainer.step(inputs))
