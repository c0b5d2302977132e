"""A solver under study, with its weights, its examples, and the parts that its values play."""

import argparse
import json
import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from looplang import _runtime

type Numbers = dict[str, Any]

# The usual name of each part that the program's structure does not give away.
CONVENTIONS = {
    "residual": ["r", "residual"],
    "step_size": ["eta.size", "eta", "dt"],
    "strength": ["lambda", "lambda_logit"],
    "steps": ["flow_steps"],
    "retraction": ["retraction"],
}
VALUE_ROLES = ["state", "proposal", "input", "residual", "step_size"]
ROLES = list(dict.fromkeys([*VALUE_ROLES, *CONVENTIONS]))
BATCH_FLOATS = 2**22


class Inapplicable(Exception):
    """An analysis does not suit this solver or data. The message says why."""


class Subject:
    def __init__(self, library: Path, flags: argparse.Namespace, scored: bool) -> None:
        self.library, self.flags, self.scored = library, flags, scored
        self.inference = _runtime.Inference(
            *(str(library), flags.data, flags.weights, flags.set, flags.seed, flags.threads),
            *(flags.device, flags.precision, flags.simulator, flags.limit, scored),
        )
        self.model = self.inference.model
        self.has_restarts = "restarts" in self.model.settings()
        if self.has_restarts:
            self.model.set("restarts", 1)  # A trace can follow only one.
        self.indices = self.inference.choose(flags.limit, flags.sample)
        self.shapes = _runtime.Tracer.shapes(self.model)
        self.state_shapes = _runtime.Tracer.shapes(self.model, only_states=True)
        self.anatomy = self.model.anatomy()

    @property
    def is_flow(self) -> bool:
        return self.anatomy["loop"] == "flow"

    @property
    def on_sphere(self) -> bool:
        return self.anatomy.get("geometry") == "sphere"

    def require_values(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.shapes:
                raise ValueError(
                    f"{self.library} has no value '{name}' that differs by example or iteration\n"
                    f"  it has: {', '.join(self.shapes)}"
                )

    @cached_property
    def names(self) -> dict[str, str]:
        """The name of each role that something plays."""
        given = dict(self.flags.name)
        scalars = [name for name, value in self.model.parameters().items() if value.numel() == 1]
        knobs = [*self.model.options(), *scalars]
        for role, name in given.items():
            if role not in ROLES:
                raise ValueError(f"--name takes the roles {', '.join(ROLES)}, and not '{role}'")
            if role in VALUE_ROLES:
                self.require_values([name])
            elif name not in knobs:
                raise ValueError(f"{self.library} has no option '{name}'")

        largest = max(self.state_shapes, key=lambda name: math.prod(self.state_shapes[name]))
        damped = self.anatomy.get("damp", "")
        state = given.get("state", damped if damped in self.state_shapes else largest)
        if state not in self.state_shapes:
            raise ValueError(f"'{state}' is not a state: {', '.join(self.state_shapes)} are")
        alike = [name for name, shape in self.shapes.items() if shape == self.shapes[state]]
        found = {"state": state}
        if self.anatomy.get("block") in alike:
            found["proposal"] = self.anatomy["block"]
        if anchors := self._anchors(alike):
            found["input"] = "x" if "x" in anchors else anchors[0]
        for role, usual in CONVENTIONS.items():
            present = [n for n in usual if n in (self.shapes if role in VALUE_ROLES else knobs)]
            if present:
                found[role] = present[0]
        for role in ("input", "proposal"):
            if role in given and given[role] not in alike:
                raise ValueError(f"the {role} '{given[role]}' must have the shape of '{state}'")
        return found | given

    def _anchors(self, candidates: list[str]) -> list[str]:
        """Those that depend on neither the iteration nor the seed."""
        one, other = (self.tracer(self.indices[:1], self.variant(seed=seed)) for seed in (0, 1))
        one.step(1)
        other.step(2)
        early, late = one.values(candidates), other.values(candidates)
        return [name for name in candidates if torch.equal(early[name], late[name])]

    def need(self, role: str, meaning: str) -> str:
        if role not in self.names:
            raise Inapplicable(f"It needs {meaning}. If there is one, add --name {role}=NAME.")
        return self.names[role]

    def variant(self, settings: dict[str, float] | None = None, seed: int = 0) -> _runtime.Model:
        """A copy of the model with other settings. `seed` counts from the command's own."""
        model = self.model.reseeded(self.flags.seed + seed)
        for name, value in (settings or {}).items():
            model.set(name, value)
        return model

    def tracer(
        self,
        indices: list[int],
        model: _runtime.Model | None = None,
        states: dict[str, torch.Tensor] | None = None,
    ) -> _runtime.Tracer:
        inputs = self.inference.inputs(indices)
        return _runtime.Tracer(model or self.model, inputs, states or {}, indices)

    def batches(self) -> Iterator[list[int]]:
        floats = sum(math.prod(shape) for shape in self.state_shapes.values())
        size = self.flags.batch or min(max(BATCH_FLOATS // floats, 16), 256)
        return (self.indices[first : first + size] for first in range(0, len(self.indices), size))

    def predict(self, model: _runtime.Model | None = None) -> list[Numbers]:
        """What `loop eval` would save for each example, in their order."""
        lines = self.inference.predict(
            model or self.model, self.indices, self.flags.batch, self.scored
        )
        by_index = {line["index"]: line for line in map(json.loads, lines)}
        return [by_index[index] for index in self.indices]

    @cached_property
    def predictions(self) -> list[Numbers]:
        return self.predict()

    @cached_property
    def is_judged(self) -> bool:
        """Whether its answers are known to be right or wrong."""
        return any("exact" in line for line in self.predictions)

    def need_verdicts(self) -> None:
        if not self.is_judged:
            raise Inapplicable("It needs solutions that an answer can match exactly.")

    def origin(self, index: int) -> str:
        return self.inference.origin(index).decode(errors="replace")


def share(predictions: list[Numbers], verdict: str = "exact") -> float:
    """NaN if none has that verdict."""
    verdicts = [line[verdict] for line in predictions if verdict in line]
    return sum(verdicts) / (len(verdicts) or math.nan)
