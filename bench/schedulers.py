"""Two ways in which PyTorch can solve many puzzles with SFPRM."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from bench.peers.fixed_point import State
from bench.peers.peer import Batch, compiler
from bench.peers.sfprm import Sfprm

WAITING_WIDTH = 256
DROPPING_WIDTHS = (64, WAITING_WIDTH)
STATIC_WIDTHS = {1, *DROPPING_WIDTHS}
"""Each has a graph of its own. One more graph serves all other widths."""


class Answers(NamedTuple):
    tokens: Tensor
    iterations: int
    """Summed over the slots, whether or not their examples had halted."""


class Slots(NamedTuple):
    examples: Tensor
    anchor: Tensor
    state: State
    iterations: Tensor


def take(rows: Tensor, nest: Any) -> Any:
    return tree_map_only(Tensor, lambda tensor: tensor[rows], nest)


def tensors_of(nest: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(nest) if leaf is not None]


class Schedulers:
    """Example i starts from `z[i]`, and its answer is read when it first halts."""

    def __init__(self, model: Sfprm, batch: Batch, z: Tensor, compiled: bool) -> None:
        self.model, self.batch, self.z = model.eval().requires_grad_(False), batch, z
        self.static = compiler(compiled)(self._iterate)
        # Dynamo files graphs by code object, so the lambda keeps this one apart.
        self.dynamic = compiler(compiled, dynamic=None)(lambda *held: self._iterate(*held))

    @torch.no_grad()
    def waiting(self, width: int = WAITING_WIDTH) -> Answers:
        """A batch goes on until all of it has halted."""
        answers, iterations = torch.empty_like(self.batch.tokens), 0
        for examples in torch.arange(len(answers)).split(width):
            slots, running = self._admit(examples), torch.ones_like(examples, dtype=torch.bool)
            while running.any():
                slots, halted = self._step(slots)
                iterations += len(examples)
                if (halted & running).any():
                    self._answer(take(halted & running, slots), answers)
                    running &= ~halted
        return Answers(answers, iterations)

    @torch.no_grad()
    def dropping(self, width: int) -> Answers:
        """A halted example gives its slot to the next. When none is left, the batch shrinks."""
        answers, iterations = torch.empty_like(self.batch.tokens), 0
        queue = torch.arange(len(answers))
        slots, queue = self._admit(queue[:width]), queue[width:]
        while len(slots.examples):
            slots, halted = self._step(slots)
            iterations += len(halted)
            if not halted.any():
                continue
            freed = halted.nonzero()[:, 0]
            self._answer(take(freed, slots), answers)
            entering, queue = queue[: len(freed)], queue[len(freed) :]
            if len(entering):
                refilled = freed[: len(entering)]
                offered = tensors_of(self._admit(entering))
                for held, new in zip(tensors_of(slots), offered, strict=True):
                    held[refilled] = new
                halted[refilled] = False
            if len(entering) < len(freed):
                slots = take(~halted, slots)
        return Answers(answers, iterations)

    def _admit(self, examples: Tensor) -> Slots:
        anchor = self.model.anchor(self.batch.tokens[examples], self.batch.puzzle[examples])
        state = self.model.start(self.z[examples])
        return Slots(examples.clone(), anchor, state, torch.zeros_like(examples))

    def _step(self, slots: Slots) -> tuple[Slots, Tensor]:
        held, iterate = slots[1:], self.static
        if len(slots.examples) not in STATIC_WIDTHS:
            iterate = self.dynamic
            for tensor in (slots.anchor, *slots.state, slots.iterations):
                if tensor is not None:
                    torch._dynamo.maybe_mark_dynamic(tensor, 0)
        state, iterations, halted = iterate(*held)
        return Slots(slots.examples, slots.anchor, state, iterations), halted

    def _iterate(
        self, anchor: Tensor, state: State, iterations: Tensor
    ) -> tuple[State, Tensor, Tensor]:
        state, iterations = self.model.forward(state, anchor), iterations + 1
        return state, iterations, self.model.halts(state) | (iterations >= self.model.options.cap)

    def _answer(self, slots: Slots, answers: Tensor) -> None:
        answers[slots.examples] = self.model.read(slots.state)[0].argmax(-1)
