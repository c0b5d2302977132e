"""The damping and halting that SFPRM and FPRM share."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from bench.peers.peer import Peer, Tensors


class State(NamedTuple):
    """All but `z` and `best_z` are [batch]."""

    z: Tensor
    residual: Tensor
    step_size: Tensor
    patience_left: Tensor
    best_residual: Tensor
    best_z: Tensor | None = None


def moved(state: State, z: Tensor) -> State:
    # PyTorch 2.11 cannot compile `_replace` here.
    return State(z, *state[1:])


class FixedPoint(Peer[State]):
    read_best = False

    def start(self, z: Tensor) -> State:
        def filled(value: float) -> Tensor:
            return z.new_full(z.shape[:1], value)

        best_z = z.clone() if self.read_best and not self.training else None
        patience = filled(self.options.patience)
        return State(z, filled(math.inf), filled(1), patience, filled(math.inf), best_z)

    def control(self, state: State, residual: Tensor) -> State:
        """Shrinks the step of each example that has gone too long without a new low."""
        options = self.options
        decay = options.train_decay if self.training else options.solve_decay
        improved = residual < state.best_residual
        left = torch.where(improved, options.patience, state.patience_left - 1)
        spent = (left <= 0) & (residual >= options.tolerance)
        best_z = state.best_z
        return State(
            state.z,
            residual,
            torch.where(spent, decay * state.step_size, state.step_size),
            torch.where(spent, options.patience, left),
            torch.where(improved, residual, state.best_residual),
            None if best_z is None else torch.where(improved[:, None, None], state.z, best_z),
        )

    def halts(self, state: State) -> Tensor:
        return (state.residual < self.options.tolerance) | (state.step_size < self.options.min_step)

    def compared(self, state: State) -> Tensors:
        return {"z": state.z, "residual": state.residual}
