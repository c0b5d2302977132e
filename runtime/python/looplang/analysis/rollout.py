"""Runs examples one iteration at a time, so that an analysis can look at each."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from looplang import _runtime
from looplang.analysis.subject import Subject


def verdicts(subject: Subject, tracer: _runtime.Tracer) -> Tensor:
    """1 for each right answer and 0 for each wrong one, or NaN where that cannot be told."""
    if not subject.is_judged:
        return torch.full([len(tracer.endings(at_cap=True))], torch.nan)
    return torch.tensor(tracer.exact(subject.inference)).float()


class Moment(NamedTuple):
    """The examples that have just done an iteration. It lasts until the next one."""

    iteration: int
    rows: Tensor  # Their places among the rollout's examples.
    endings: dict[int, str]  # The status of each for which this iteration was the last, by place.
    tracer: _runtime.Tracer
    slots: Tensor  # Their places in the tracer, which may still hold some that have halted.

    def values(self, names: list[str]) -> dict[str, Tensor]:
        return {name: value[self.slots] for name, value in self.tracer.values(names).items()}

    def exact(self, subject: Subject) -> Tensor:
        return verdicts(subject, self.tracer)[self.slots]


def rollout(
    subject: Subject,
    indices: list[int],
    model: _runtime.Model | None = None,
    starts: dict[str, Tensor] | None = None,
    halting: bool = True,
) -> Iterator[Moment]:
    """Follows each example to its halt or to the cap."""
    model = model or subject.model
    cap = int(model.settings()["cap"])
    tracer = subject.tracer(indices, model, starts)
    rows = slots = torch.arange(len(indices))
    width = len(indices)
    for iteration in range(1, cap + 1):
        tracer.step()
        ended = tracer.endings(iteration == cap) if halting or iteration == cap else {}
        places = zip(rows.tolist(), slots.tolist(), strict=True)
        endings = {row: ended[slot] for row, slot in places if slot in ended}
        yield Moment(iteration, rows, endings, tracer, slots)

        if endings:
            going = ~torch.isin(rows, torch.tensor(list(endings)))
            rows, slots = rows[going], slots[going]
        if len(rows) == 0:
            return
        if len(rows) < 0.75 * width:
            states = {name: value[slots] for name, value in tracer.states().items()}
            tracer = subject.tracer([indices[row] for row in rows], model, states)
            slots, width = torch.arange(len(rows)), len(rows)


def at_start(subject: Subject, indices: list[int], name: str) -> Tensor:
    """A state before the first iteration, or any other value as the first iteration has it."""
    tracer = subject.tracer(indices)
    if name in subject.state_shapes:
        return tracer.states()[name]
    tracer.step()
    return tracer.values([name])[name]


def marks(last: int, most: int) -> list[int]:
    """Iterations from 1 to `last`: all of them if they are few, and else ever further apart."""
    if last <= most:
        return list(range(1, last + 1))
    chosen = [1]
    while left := most - len(chosen):
        chosen.append(max(chosen[-1] + 1, round(chosen[-1] * (last / chosen[-1]) ** (1 / left))))
    return chosen
