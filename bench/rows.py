"""What the benchmark measures."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from looplang import _runtime as runtime

from bench import rivals
from bench.config import Sizes
from bench.libraries import BUILDS, ROOT, compile_library, size_flags
from bench.losses import softmax_loss, stablemax_loss
from bench.timing import Work, median_seconds
from bench.training import Loss, Trainer, dropout_draws, random_batch, random_points

PEERS = {"eager": False, "torch.compile": True}
MATMUL_SIDE = 2048
TOLERANCE = 1e-4


class Mismatch(Exception):
    pass


def large_matmuls() -> dict[str, Work]:
    """In both of PyTorch's libraries: on AMD CPUs oneDNN can be twice as fast as the BLAS."""
    left, right, product = torch.randn(3, MATMUL_SIDE, MATMUL_SIDE)
    matmuls: dict[str, Work] = {"BLAS": partial(torch.mm, left, right, out=product)}
    if torch.backends.mkldnn.is_available():
        matmuls["oneDNN"] = partial(F.linear, left.to_mkldnn(), right.to_mkldnn())
    return matmuls


@dataclass(frozen=True)
class Subject:
    name: str
    source: str
    sizes: Sizes
    cell_loss: Loss
    resized: bool = False
    """Whether `sizes` differ from the source's own."""

    @property
    def flags(self) -> list[str]:
        return size_flags(self.sizes) if self.resized else []

    def load(self, scratch: Path, build: str) -> runtime.Model:
        library = scratch / f"{self.name}-{build}.so"
        if not library.exists():
            compile_library(ROOT / self.source, library, *self.flags, *BUILDS[build])
        return runtime.Model(library)


@dataclass(frozen=True)
class Measurement:
    seconds: dict[str, float]
    """For each rival."""
    matmul_seconds: float
    """What the matmuls and attention would take at the best rate of one large matmul."""


@dataclass(frozen=True)
class Row:
    subject: Subject
    training: bool
    batch: int

    @property
    def name(self) -> str:
        return f"{self.subject.name}-{'train' if self.training else 'iterate'}-{self.batch}"

    def measure(self, scratch: Path, repeats: int) -> Measurement:
        """Raises Mismatch if a rival's outputs are not eager PyTorch's."""
        torch.manual_seed(0)
        torch.compiler.reset()
        models = {build: self.subject.load(scratch, build) for build in BUILDS}
        segment_length = models["fused"].settings()["segment_length"]
        entries = self._training(models) if self.training else self._iterations(models)
        for name, rival in entries.items():
            for output, expected in entries["eager"].outputs.items():
                difference = (rival.outputs[output] - expected).abs().max()
                if not difference <= TOLERANCE:
                    raise Mismatch(f"{self.name}: {name}'s {output} is off by {difference:.2g}")

        matmuls = large_matmuls()
        work = {name: rival.work for name, rival in entries.items()}
        seconds = median_seconds(work | matmuls, repeats)
        rate = 2 * MATMUL_SIDE**3 / min(seconds.pop(name) for name in matmuls)

        flops: float = self.batch * self.subject.sizes.iteration_flops
        if self.training:
            # The backward pass costs twice the forward pass.
            return Measurement(seconds, 3 * segment_length * flops / rate)
        each = {name: time / rivals.ITERATIONS_PER_CALL for name, time in seconds.items()}
        return Measurement(each, flops / rate)

    def _iterations(self, models: dict[str, runtime.Model]) -> dict[str, rivals.Rival]:
        sizes = self.subject.sizes
        batch, z = random_batch(sizes, self.batch), random_points(sizes, self.batch)
        return {
            name: rivals.torch_iterations(
                rivals.peer_of(models["fused"], sizes), batch, z, compiled
            )
            for name, compiled in PEERS.items()
        } | {name: rivals.loop_iterations(model, batch, z) for name, model in models.items()}

    def _training(self, models: dict[str, runtime.Model]) -> dict[str, rivals.Rival]:
        sizes, source = self.subject.sizes, models["fused"]
        trainers = {
            name: Trainer(rivals.peer_of(source, sizes), self.subject.cell_loss, compiled)
            for name, compiled in PEERS.items()
        }
        batch, z = random_batch(sizes, self.batch), random_points(sizes, self.batch)
        draws = dropout_draws(trainers["eager"].model, self.batch)
        factors = [source.settings(step + 1)["schedule"] for step in range(rivals.COMPARED_STEPS)]
        return {
            name: rivals.torch_training(trainer, batch, z, draws, factors)
            for name, trainer in trainers.items()
        } | {name: rivals.loop_training(model, batch, z, draws) for name, model in models.items()}


DEMO_SIZES = Sizes(
    d=64, heads=4, hidden=128, prefix=0, positions="grid_angles", state_dropout=0, weight_dropout=0
)
ODD_SIZES = replace(DEMO_SIZES, d=96, heads=6, hidden=256, cells=49, prefix=1)
DEMO = Subject("demo", "examples/sudoku.loop", DEMO_SIZES, softmax_loss)
ODD = Subject("odd", "examples/sudoku.loop", ODD_SIZES, softmax_loss, resized=True)
PUBLISHED = Subject("published", "examples/sfprm.loop", Sizes(), stablemax_loss)

ROWS = [
    Row(subject, training, batch)
    for subject, large, trained in [(DEMO, 64, 16), (ODD, 64, 16), (PUBLISHED, 16, 8)]
    for training, batch in [(False, 1), (False, large), (True, trained)]
]
