"""Training by segments, over slots that keep an example until it halts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from bench.config import Sizes
from bench.geometry import retract
from bench.losses import q_loss, stablemax_loss
from bench.model import Sfprm, State
from bench.optimizer import Optimizer

type Loss = Callable[[Tensor, Tensor], Tensor]
type Draws = dict[str, Tensor]


class Batch(NamedTuple):
    tokens: Tensor
    puzzle: Tensor
    labels: Tensor

    def to(self, device: torch.device | str) -> "Batch":
        return Batch(*(tensor.to(device) for tensor in self))


class Outcome(NamedTuple):
    """A segment's results, one row for each example."""

    state: State
    logits: Tensor
    q_logit: Tensor
    cell_loss: Tensor
    q_loss: Tensor
    loss: Tensor


def random_batch(sizes: Sizes, count: int) -> Batch:
    tokens, labels = torch.randint(sizes.vocab, (2, count, sizes.cells))
    return Batch(tokens, torch.randint(sizes.puzzles, (count,)), labels)


def random_points(sizes: Sizes, count: int, device: str = "cpu") -> Tensor:
    return retract(torch.randn(count, sizes.tokens, sizes.d, device=device))


def dropout_draws(model: Sfprm, count: int, device: str = "cpu") -> Draws:
    """Uniform numbers, named as in loop. An element is kept if its draw reaches the rate."""
    sizes, shapes = model.sizes, {}
    if sizes.state_dropout:
        shapes["p"] = torch.Size((count, sizes.tokens, sizes.d))
    if sizes.weight_dropout:
        shapes |= {f"{path}.kept": matrix.shape for path, matrix in model.matrices().items()}
    return {name: torch.rand(shape, device=device) for name, shape in shapes.items()}


def refill(halted: Tensor, offered: Any, held: Any) -> Any:
    """`held`, a tensor or a nest of them, with the rows of halted slots taken from `offered`."""

    def choose(new: Tensor | None, old: Tensor) -> Tensor | None:
        if new is None:
            return None
        return torch.where(halted.view(-1, *[1] * (new.dim() - 1)), new, old)

    return tree_map(choose, offered, held)


class Segment:
    """`segment_length` iterations and the loss, all differentiable."""

    def __init__(
        self, model: Sfprm, cell_loss: Loss = stablemax_loss, compiled: bool = False
    ) -> None:
        self.model, self.cell_loss = model.train(), cell_loss
        self.prepare, self.iterate, self.score = self._prepare, model.forward, self._score
        if compiled:
            build = torch.compile(fullgraph=True, dynamic=False)
            self.prepare, self.score = build(self._prepare), build(self._score)
            self.iterate = build(model.forward)

    def __call__(self, batch: Batch, state: State, draws: Draws) -> Outcome:
        constants = self.prepare(batch, draws)
        # A first iterate like the later ones lets one compiled graph serve them all.
        state = state._replace(z=state.z.detach().requires_grad_())
        for _ in range(self.model.options.segment_length):
            state = self.iterate(state, *constants)
        return self.score(state, batch.labels)

    def _prepare(self, batch: Batch, draws: Draws) -> tuple[Tensor, list[Tensor], Tensor | None]:
        sizes = self.model.sizes
        anchor = self.model.anchor(batch.tokens, batch.puzzle)

        def mask(name: str, rate: float) -> Tensor:
            return (draws[name] >= rate).to(anchor.dtype) / (1 - rate)

        matrices = self.model.cast(
            matrix * mask(f"{path}.kept", sizes.weight_dropout) if sizes.weight_dropout else matrix
            for path, matrix in self.model.matrices().items()
        )
        return anchor, matrices, mask("p", sizes.state_dropout) if sizes.state_dropout else None

    def _score(self, state: State, labels: Tensor) -> Outcome:
        logits, q_logit = self.model.read(state)
        cells, halting = self.cell_loss(logits, labels), q_loss(q_logit, logits, labels)
        loss = cells + self.model.options.q_weight * halting
        return Outcome(state, logits, q_logit, cells, halting, loss)


class Slots(NamedTuple):
    batch: Batch
    state: State
    state_draw: Tensor | None
    segments: Tensor
    halted: Tensor


class Trainer:
    def __init__(
        self, model: Sfprm, cell_loss: Loss = stablemax_loss, compiled: bool = False
    ) -> None:
        self.model = model
        self.segment = Segment(model, cell_loss, compiled)
        self.optimizer = Optimizer(model, compiled)
        self.slots: Slots | None = None

    def step(self, batch: Batch, z: Tensor, draws: Draws, factor: float) -> Outcome:
        """Offers row i, which starts at `z[i]`, to slot i. `factor` scales every learning rate."""
        state, segments = self.model.start(z), z.new_ones(len(z))
        if held := self.slots:
            batch = refill(held.halted, batch, held.batch)
            state = refill(held.halted, state, held.state)
            segments = torch.where(held.halted, 1, held.segments + 1)
            if held.state_draw is not None:
                draws = draws | {"p": refill(held.halted, draws["p"], held.state_draw)}

        self.model.zero_grad()
        outcome = self.segment(batch, state, draws)
        outcome.loss.mean().backward()
        self.optimizer.step(factor, batch.puzzle)

        state = outcome.state._replace(z=outcome.state.z.detach())
        halted = self.model.halts(state) | (segments >= self.model.options.max_segments)
        self.slots = Slots(batch, state, draws.get("p"), segments, halted)
        return outcome

    def step_in_place(self, batch: Batch, z: Tensor, draws: Draws, factor: float) -> None:
        """A later step that keeps the slots at their addresses, as a CUDA graph needs."""
        held = self.slots
        self.step(batch, z, draws, factor)
        for old, new in zip(tree_leaves(held), tree_leaves(self.slots), strict=True):
            if old is not None:
                old.copy_(new)
        self.slots = held
