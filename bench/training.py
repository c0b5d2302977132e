"""Training by segments, over slots that keep an example until it halts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from bench.config import PuzzleSizes, Transformer
from bench.geometry import retract
from bench.losses import q_loss, stablemax_loss
from bench.optimizer import Optimizer
from bench.peers.peer import Batch, Peer, Tensors, compiler

type Loss = Callable[[Tensor, Tensor, float], Tensor]


class Outcome(NamedTuple):
    """A segment's results, one row for each example."""

    state: Any
    logits: Tensor
    q_logit: Tensor | None
    cell_loss: Tensor
    q_loss: Tensor | None
    loss: Tensor


def random_batch(sizes: Transformer, count: int) -> Batch:
    tokens, labels = torch.randint(sizes.vocab, (2, count, sizes.cells))
    puzzles = sizes.puzzles if isinstance(sizes, PuzzleSizes) else 1
    return Batch(tokens, torch.randint(puzzles, (count,)), labels)


def random_points(sizes: Transformer, count: int) -> Tensor:
    return retract(torch.randn(count, sizes.tokens, sizes.d))


def refill(halted: Tensor, offered: Any, held: Any) -> Any:
    """`held`, a tensor or a nest of them, with the rows of halted slots taken from `offered`."""

    def choose(new: Tensor | None, old: Tensor) -> Tensor | None:
        if new is None:
            return None
        return torch.where(halted.view(-1, *[1] * (new.dim() - 1)), new, old)

    return tree_map(choose, offered, held)


class Segment:
    """`segment_length` iterations and the loss."""

    def __init__(
        self, model: Peer, cell_loss: Loss = stablemax_loss, compiled: bool = False
    ) -> None:
        self.model, self.cell_loss = model.train(), cell_loss
        build = compiler(compiled)
        self.prepare, self.score = build(model.constants), build(self._score)
        self.iterate = model.iteration(build)

    def __call__(self, batch: Batch, state: Any, draws: Tensors) -> Outcome:
        options, constants = self.model.options, self.prepare(batch, draws)
        with torch.no_grad():
            for _ in range(options.segment_length - options.taped_iterations):
                state = self.iterate(state, *constants)
        # A first iterate like the later ones lets one compiled graph serve them all.
        state = state._replace(z=state.z.detach().requires_grad_())
        for _ in range(options.taped_iterations):
            state = self.iterate(state, *constants)
        return self.score(state, batch.labels)

    def _score(self, state: Any, labels: Tensor) -> Outcome:
        options, (logits, q_logit) = self.model.options, self.model.read(state)
        cells = self.cell_loss(logits, labels, options.smoothing)
        if q_logit is None:
            return Outcome(state, logits, None, cells, None, cells)
        halting = q_loss(q_logit, logits, labels)
        return Outcome(state, logits, q_logit, cells, halting, cells + options.q_weight * halting)


class Slots(NamedTuple):
    batch: Batch
    state: Any
    state_draw: Tensor | None
    segments: Tensor
    halted: Tensor


class Trainer:
    def __init__(
        self, model: Peer, cell_loss: Loss = stablemax_loss, compiled: bool = False
    ) -> None:
        self.model = model
        self.segment = Segment(model, cell_loss, compiled)
        self.optimizer = Optimizer(model, compiled)
        self.slots: Slots | None = None

    def step(self, batch: Batch, draws: Tensors, factor: float, state: Any = None) -> Outcome:
        """Offers row i to slot i, to start from its draws or else from its row of `state`.

        `factor` scales every learning rate.
        """
        model, segments = self.model, torch.ones_like(batch.puzzle)
        with torch.no_grad():
            state = state or model.admit(batch, draws)
        if (held := self.slots) and model.options.max_segments > 1:
            batch = refill(held.halted, batch, held.batch)
            state = refill(held.halted, state, held.state)
            segments = torch.where(held.halted, 1, held.segments + 1)
            if held.state_draw is not None:
                draws = draws | {"p": refill(held.halted, draws["p"], held.state_draw)}

        model.zero_grad()
        outcome = self.segment(batch, state, draws)
        outcome.loss.mean().backward()
        with torch.no_grad():
            state = tree_map_only(Tensor, Tensor.detach, outcome.state)
            halted = model.halts(state) | (segments >= model.options.max_segments)
        self.optimizer.step(factor, batch.puzzle)
        self.slots = Slots(batch, state, draws.get("p"), segments, halted)
        return outcome

    def step_in_place(self, batch: Batch, draws: Tensors, factor: float) -> None:
        """A later step that keeps the slots at their addresses, as a CUDA graph needs."""
        held = self.slots
        self.step(batch, draws, factor)
        for old, new in zip(tree_leaves(held), tree_leaves(self.slots), strict=True):
            if old is not None:
                old.copy_(new)
        self.slots = held
