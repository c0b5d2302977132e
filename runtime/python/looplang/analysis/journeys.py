"""One pass over the examples, for the analyses that follow them through their iterations."""

import functools
from typing import NamedTuple

import torch
from torch import Tensor

from looplang import _runtime
from looplang.analysis.measures import degrees, length, per_example, row_norm
from looplang.analysis.rollout import at_start, marks, rollout
from looplang.analysis.subject import VALUE_ROLES, Subject

MOST_MARKS = 200


class Journeys(NamedTuple):
    iterations: list[int]
    curves: dict[str, Tensor]  # [example, mark]. After its halt, an example keeps its last value.
    running: Tensor  # How many did each of those iterations.
    last: dict[str, Tensor]  # At each halt: `exact`, and where they exist, `angles` and `decoded`.


def glance(subject: Subject, now: dict[str, Tensor], before: Tensor) -> dict[str, Tensor]:
    """A number for each example and curve, from the values of the roles."""
    moved = length(now["state"] - before)
    if "residual" in now:
        seen = {f"residual, {subject.names['residual']}": per_example(now["residual"]).amax(1)}
    else:
        seen = {"change in the state, over its length": moved / length(now["state"])}
    if "step_size" in now:
        seen[f"step size, {subject.names['step_size']}"] = per_example(now["step_size"]).mean(1)
    elif "proposal" in now:
        seen["share of the way to the proposal"] = moved / length(now["proposal"] - before)
    return seen | {"norm": row_norm(now["state"])}


def follow_batch(subject: Subject, indices: list[int], model: _runtime.Model) -> Journeys:
    names = {role: name for role, name in subject.names.items() if role in VALUE_ROLES}
    names |= {"logits": "logits"} if "logits" in subject.shapes else {}
    iterations = marks(int(model.settings()["cap"]), MOST_MARKS)
    journeys = Journeys(iterations, {}, torch.zeros(len(iterations)), {})
    state, place = at_start(subject, indices, names["state"]), 0

    def keep(into: dict[str, Tensor], name: str, like: Tensor, *shape: int) -> Tensor:
        if name not in into:
            into[name] = like.new_zeros(len(indices), *shape)
        return into[name]

    for moment in rollout(subject, indices, model):
        values = moment.values(sorted(set(names.values())))
        now = {role: values[name] for role, name in names.items()}
        at_mark = moment.iteration == iterations[place]
        if at_mark or moment.endings:
            exact = moment.exact(subject)
            seen = glance(subject, now, state[moment.rows]) | {"exact": exact}
            for name, value in seen.items():
                curve = keep(journeys.curves, name, value, len(iterations))
                curve[moment.rows, place:] = value[:, None]
        if moment.endings:
            last = {"exact": exact}
            if "input" in now:
                last["angles"] = degrees(now["state"], now["input"])
            if "logits" in now:
                last["decoded"] = now["logits"].argmax(-1)
            for name, value in last.items():
                keep(journeys.last, name, value, *value.shape[1:])[moment.rows] = value
        if at_mark:
            journeys.running[place] = len(moment.rows)
            place += 1
        state[moment.rows] = now["state"]
    return journeys


@functools.cache
def follow(subject: Subject, model: _runtime.Model | None = None) -> Journeys:
    parts = [follow_batch(subject, batch, model or subject.model) for batch in subject.batches()]
    running = torch.stack([part.running for part in parts]).sum(0)
    end = int(running.count_nonzero()) + 1
    return Journeys(
        parts[0].iterations[:end],
        {name: torch.cat([p.curves[name][:, :end] for p in parts]) for name in parts[0].curves},
        running[:end],
        {name: torch.cat([part.last[name] for part in parts]) for name in parts[0].last},
    )
